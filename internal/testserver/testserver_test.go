package testserver

import (
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func TestMain(m *testing.M) { Main(m) }

func TestNATSKeepsItsPortAndStoreAcrossAKill(t *testing.T) {
	server := StartNATS(t, "")
	connect := func() jetstream.JetStream {
		conn, err := nats.Connect(server.URL)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(conn.Close)
		js, _ := jetstream.New(conn)
		return js
	}
	if _, err := connect().CreateStream(t.Context(), jetstream.StreamConfig{Name: "kept"}); err != nil {
		t.Fatal(err)
	}
	server.Kill()
	if code := server.Wait(t); code != -1 {
		t.Errorf("exit code %d, want -1 for a signal", code)
	}
	server.Restart(t)
	if _, err := connect().Stream(t.Context(), "kept"); err != nil {
		t.Error(err)
	}
}

func TestChildrenInheritNoCloudSettings(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "inherited")
	t.Setenv("HEDGEROW_CLOUD_CREDENTIALS", "true")
	p := Start(t, Command([]string{"AWS_REGION=given"}, Require(t, "sh"), "-c", `echo "$AWS_ACCESS_KEY_ID$HEDGEROW_CLOUD_CREDENTIALS$AWS_REGION"; exit 3`))
	if code := p.Wait(t); code != 3 || p.Stdout() != "given\n" {
		t.Errorf("exit code %d and output %q", code, p.Log())
	}
}
