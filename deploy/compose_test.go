package deploy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hedgerow/internal/testserver"
)

func TestMain(m *testing.M) { testserver.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o700))
}

func succeed(t *testing.T, p *testserver.Process) {
	t.Helper()
	if code := p.Wait(t); code != 0 {
		t.Fatalf("exit code %d", code)
	}
}

// A project is what docker-compose makes of a copy of the deployment, with fresh secrets.
type project struct {
	dir              string
	Services         map[string]service
	Configs, Secrets map[string]struct{ File string }
}

type service struct {
	Entrypoint, Command []string
	Restart             string
	Environment         map[string]string
	Configs, Secrets    []mount
	Volumes             []mount
	Healthcheck         struct{ Test []string }
	Ports               []struct {
		HostIP string `json:"host_ip"`
		Target int
	}
}

type mount struct{ Source, Target string }

func loadProject(t *testing.T) *project {
	compose := testserver.Require(t, "docker-compose")
	testserver.Require(t, "openssl")
	p := &project{dir: t.TempDir()}
	must(t, os.CopyFS(p.path("deploy/policies"), os.DirFS("policies")))
	for _, file := range []string{"docker-compose.yml", "deploy/make-secrets", "deploy/make-client", "deploy/nats.conf", "deploy/check-nats"} {
		write(t, p.path(file), read(t, filepath.Join("..", file)))
	}
	succeed(t, p.makeSecrets(t))
	config := testserver.Command(nil, compose, "--file", p.path("docker-compose.yml"), "config", "--format=json")
	config.Stderr = t.Output()
	output, err := config.Output()
	must(t, err)
	must(t, json.Unmarshal(output, p))
	return p
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) makeSecrets(t *testing.T) *testserver.Process {
	return testserver.Start(t, testserver.Command(nil, "bash", p.path("deploy/make-secrets")))
}

// A stack runs a project's services as processes. It changes only paths and addresses.
type stack struct {
	*project
	addresses  map[string]string // from a container's view to loopback
	seaweed    []string          // flags that move SeaweedFS to free ports
	natsServer *testserver.Process
	// s3Server has its files below s3Root.
	s3Server *testserver.Process
	s3Root   string
	s3, nats string
}

func freeAddress(t *testing.T) string { return fmt.Sprint("127.0.0.1:", testserver.FreePort(t)) }

// startStack starts the servers, and leaves the coordinator and the workers to the caller.
func startStack(t *testing.T) *stack {
	for _, program := range []string{"weed", "curl", "wget"} {
		testserver.Require(t, program)
	}
	s3Port := testserver.FreePort(t)
	s := &stack{project: loadProject(t), s3: fmt.Sprint("127.0.0.1:", s3Port), nats: freeAddress(t)}
	s.seaweed = testserver.SeaweedFlags(t, t.TempDir(), s3Port)
	s.addresses = map[string]string{
		"s3:8333": s.s3, "127.0.0.1:8333": s.s3,
		"nats:4222": s.nats, "127.0.0.1:4222": s.nats, "0.0.0.0:4222": s.nats,
		"127.0.0.1:8222":       freeAddress(t),
		"127.0.0.1:9333.19333": "127.0.0.1:" + s.seaweedPort("master.port") + "." + s.seaweedPort("master.port.grpc"),
	}
	var healthy func() bool
	s.s3Root = t.TempDir()
	s.s3Server, healthy = s.launch(t, "s3", s.s3Root, s.seaweed...)
	s.s3Server.WaitFor(t, "s3's health check", healthy)
	s.natsServer = s.up(t, "nats")
	succeed(t, s.up(t, "buckets"))
	return s
}

func (s *stack) seaweedPort(flag string) string {
	prefix := "-" + flag + "="
	return s.seaweed[slices.IndexFunc(s.seaweed, func(arg string) bool { return strings.HasPrefix(arg, prefix) })][len(prefix):]
}

// translator maps addresses, and the further pairs given, to this machine's.
func (s *stack) translator(pairs ...string) *strings.Replacer {
	for from, to := range s.addresses {
		pairs = append(pairs, from, to)
	}
	return strings.NewReplacer(pairs...)
}

// up starts one container's command, with only that container's files, and waits for its health check.
func (s *stack) up(t *testing.T, name string) *testserver.Process {
	t.Helper()
	process, healthy := s.launch(t, name, t.TempDir())
	if name == "nats" { // checks come far faster here than in Compose, and would stop a server that is starting
		process.WaitForLog(t, "Server is ready")
	}
	process.WaitFor(t, name+"'s health check", healthy)
	return process
}

// launch starts a container's command with its files below root, and returns its health check too.
func (s *stack) launch(t *testing.T, name, root string, extra ...string) (process *testserver.Process, healthy func() bool) {
	t.Helper()
	svc, listen := s.Services[name], freeAddress(t)
	pairs := []string{"0.0.0.0:9090", listen, "127.0.0.1:9090", listen}
	for _, path := range []string{"/run/secrets", "/etc/hedgerow"} {
		pairs = append(pairs, path, root+path)
	}
	pairs = append(pairs, "/tmp/nats.", root+"/nats.")
	for _, m := range slices.Concat(svc.Configs, svc.Volumes) {
		pairs = append(pairs, m.Target, root+m.Target)
	}
	local := s.translator(pairs...)
	for _, m := range svc.Configs {
		write(t, root+m.Target, local.Replace(read(t, s.Configs[m.Source].File)))
	}
	for _, m := range svc.Secrets {
		write(t, root+cmp.Or(m.Target, "/run/secrets/"+m.Source), read(t, s.Secrets[m.Source].File))
	}
	var env []string
	for name, value := range svc.Environment {
		env = append(env, name+"="+local.Replace(value))
	}
	entrypoint := svc.Entrypoint
	if entrypoint == nil {
		entrypoint = []string{testserver.Hedgerow(t)}
	} else if entrypoint[0] == "nats-server" {
		entrypoint = []string{testserver.NATSServer(t)}
	}
	args := slices.Concat(entrypoint[1:], translate(local, svc.Command), extra)
	check := translate(local, svc.Healthcheck.Test)
	return testserver.Start(t, testserver.Command(env, entrypoint[0], args...)), func() bool {
		return check == nil || testserver.Command(env, check[1], check[2:]...).Run() == nil
	}
}

func translate(local *strings.Replacer, args []string) (translated []string) {
	for _, arg := range args {
		translated = append(translated, local.Replace(arg))
	}
	return translated
}

// env is what a shell holds after reading client.env and a role's file.
func (s *stack) env(t *testing.T, role string) []string {
	t.Helper()
	script := `set -a; . "$1/client.env"; . "$1/$2.env"; env | grep -E '^(AWS|HEDGEROW)_'`
	output, err := testserver.Command(nil, "bash", "-c", script, "-", s.path("deploy/secrets"), role).Output()
	must(t, err)
	return strings.Split(strings.TrimSpace(s.translator().Replace(string(output))), "\n")
}

func TestNothingIsPublishedBeyondLoopback(t *testing.T) {
	p := loadProject(t)
	var published []int
	for name, svc := range p.Services {
		for _, port := range svc.Ports {
			published = append(published, port.Target)
			if port.HostIP != "127.0.0.1" || name == "worker" {
				t.Errorf("%s publishes %+v", name, port)
			}
		}
	}
	if slices.Sort(published); !slices.Equal(published, []int{4222, 8333, 9090}) {
		t.Errorf("published ports are %v", published)
	}
	if !slices.Contains(p.Services["s3"].Command, "-ip.bind=127.0.0.1") {
		t.Error("other containers can reach the filer")
	}
}

func TestSecretsArePrivateFreshAndNeverOverwritten(t *testing.T) {
	first, second := loadProject(t), loadProject(t)
	info, err := os.Stat(first.path("deploy/secrets"))
	must(t, err)
	if info.Mode().Perm() != 0o700 {
		t.Errorf("the folder's mode is %v", info.Mode())
	}
	for _, name := range []string{"AWS_SECRET_ACCESS_KEY", "HEDGEROW_NATS_PASSWORD"} {
		secret := first.Services["worker"].Environment[name]
		if len(secret) < 32 || secret == second.Services["worker"].Environment[name] || secret == first.Services["coordinator"].Environment[name] {
			t.Errorf("%s is short or repeats", name)
		}
	}
	before := read(t, first.path("deploy/secrets/s3.json"))
	if first.makeSecrets(t).Wait(t) == 0 || read(t, first.path("deploy/secrets/s3.json")) != before {
		t.Error("a second run succeeded, or changed the secrets")
	}
}
