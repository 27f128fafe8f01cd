package main

import (
	"context"
	"io"
	"os"
	"time"

	"hedgerow"
)

// liveAnnotation marks a command that reads a live stream.
const liveAnnotation = "live"

// drainOnSignal makes a signal end a live stream's input, since its rows cannot be read again. It returns a
// context that ignores the signal, so that the rows already read are still encrypted.
// A second signal still ends the process.
func (s *session) drainOnSignal(ctx context.Context, t *hedgerow.Table, o hedgerow.EncryptOptions) context.Context {
	file, _ := t.Data.(*os.File)
	if info, err := file.Stat(); o.FlushAfter <= 0 || err != nil || info.Mode().IsRegular() {
		return ctx
	}
	s.cmd.Annotations = map[string]string{liveAnnotation: "true"}
	t.Data = &liveStream{from: t.Data, signal: ctx, timeout: drainTime, room: drainBytes}
	return context.WithoutCancel(ctx)
}

// After a signal, the rows that wait in the pipe are still taken. These bound that, for a writer that never stops.
const (
	drainTime  = time.Second
	drainBytes = 1 << 20 // the most that Linux lets a pipe hold
)

// A liveStream fails with ErrPaused soon after a signal.
type liveStream struct {
	from    io.Reader
	signal  context.Context
	timeout time.Duration
	room    int
}

func (l *liveStream) Read(p []byte) (int, error) {
	if l.timeout <= 0 || l.room <= 0 {
		return 0, hedgerow.ErrPaused
	}
	// A read cannot be called off, so it gets a buffer of its own.
	var err error
	read := make(chan []byte, 1)
	go func(buffer []byte) {
		var n int
		n, err = l.from.Read(buffer)
		read <- buffer[:n]
	}(make([]byte, len(p)))
	var data []byte
	select {
	case data = <-read:
	case <-l.signal.Done():
		start := time.Now()
		select {
		case data = <-read:
			l.timeout, l.room = l.timeout-time.Since(start), l.room-len(data)
		case <-time.After(l.timeout):
			l.timeout = 0
			return 0, hedgerow.ErrPaused
		}
	}
	if err != nil && l.signal.Err() != nil { // the same Ctrl-C may have ended the writer in the middle of a row
		err = hedgerow.ErrPaused
	}
	return copy(p, data), err
}
