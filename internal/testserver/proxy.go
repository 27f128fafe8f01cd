package testserver

import (
	"io"
	"net"
	"sync"
	"testing"
)

// A Proxy passes TCP connections on to a server, and fails on request.
type Proxy struct {
	// Addr is 127.0.0.1:PORT.
	Addr string

	target string

	mu          sync.Mutex
	connections map[net.Conn]bool
	down        bool
	faults      []fault
	struck      int
}

// A fault strikes the first response to pass a number of bytes.
type fault struct {
	after int
	stall bool
}

// StartProxy listens in front of a host:port until the test ends.
func StartProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", loopback(0))
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{Addr: listener.Addr().String(), target: target, connections: map[net.Conn]bool{}}
	t.Cleanup(func() {
		listener.Close()
		p.Down()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	return p
}

// Down drops every connection, and turns new ones away until Up.
func (p *Proxy) Down() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = true
	for client := range p.connections {
		client.Close()
	}
}

// Up ends an outage.
func (p *Proxy) Up() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = false
}

// Cut closes the connection of the next response that passes a number of bytes. Each call cuts one.
func (p *Proxy) Cut(after int) { p.plan(fault{after: after}) }

// Stall is like Cut, but leaves the connection open and silent.
func (p *Proxy) Stall(after int) { p.plan(fault{after: after, stall: true}) }

func (p *Proxy) plan(f fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = append(p.faults, f)
}

// Struck counts the connections turned away, cut or stalled, so a test can tell that its fault happened.
func (p *Proxy) Struck() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.struck
}

func (p *Proxy) admit(client net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.down {
		p.struck++
		return false
	}
	p.connections[client] = true
	return true
}

func (p *Proxy) serve(client net.Conn) {
	defer func() {
		client.Close()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.connections, client)
	}()
	if !p.admit(client) {
		return
	}
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	link := &link{proxy: p, client: client}
	go func() {
		_, _ = io.Copy(server, link) // ends when either side hangs up
		server.Close()
	}()
	_, _ = io.Copy(link, server)
}

// A link is the client's end of a connection. A response is what it is sent between two of its requests.
type link struct {
	proxy   *Proxy
	client  net.Conn
	sent    int // guarded by proxy.mu
	stalled bool
}

func (l *link) Read(data []byte) (int, error) {
	n, err := l.client.Read(data)
	l.proxy.mu.Lock()
	defer l.proxy.mu.Unlock()
	l.sent = 0
	return n, err
}

func (l *link) Write(data []byte) (int, error) {
	if l.stalled {
		return len(data), nil
	}
	allowed := l.allow(len(data))
	n, err := l.client.Write(data[:allowed])
	if l.stalled {
		return len(data), err
	}
	return n, err // io.Copy stops at a short write
}

func (l *link) allow(size int) int {
	p := l.proxy
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.faults) > 0 && l.sent+size > p.faults[0].after {
		size, l.stalled = max(0, p.faults[0].after-l.sent), p.faults[0].stall
		p.faults, p.struck = p.faults[1:], p.struck+1
	}
	l.sent += size
	return size
}
