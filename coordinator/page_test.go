package coordinator_test

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"hedgerow/coordinator"
	"hedgerow/internal/clustertest"
	"hedgerow/internal/problem"
	"hedgerow/jobs"
	"hedgerow/worker"
)

const markup = `<b id="typed">Q3 & "more"</b>`

func listen(t *testing.T) *jobs.Monitor {
	server, err := jobs.StartMonitor("0")
	must(t, err)
	t.Cleanup(server.Close)
	return server
}

func fetch(t *testing.T, method, url string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	must(t, err)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(body)
}

func wantAll(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

// busyCluster has a finished job, a failed one, and one whose three workers are stuck after 90 of 140 blocks.
func busyCluster(t *testing.T) (*clustertest.Cluster, *jobs.Monitor) {
	c, server := start(t), listen(t)
	c.Engine.Before = func(ctx context.Context, a clustertest.Attempt) error {
		switch {
		case a.Label == markup:
			return problem.New(problem.Mismatch, "the dataset has no column %s", markup).Hint("encrypt it with the current schema")
		case a.Block >= 90:
			a.Progress(float64(a.Block-89) / 4)
			<-ctx.Done()
		}
		return ctx.Err()
	}
	c.Coordinator(coordinator.Config{Monitor: server, Lease: coordinator.DefaultLease})
	for range 3 {
		c.Worker(worker.Config{Threads: 8, Memory: 16 << 30})
	}
	c.NewJob("churn", 12).Submit().Succeeds()
	failed := c.NewJob("failed", 1)
	failed.Label = markup
	_, err := failed.Submit().Wait()
	wantProblem(t, err, problem.Mismatch, markup)
	c.NewJob("credit-nightly", 140).Submit().Until("it to stick", func(s jobs.Status) bool { return s.BlocksDone == 90 && s.Share > 91.49/140 })
	return c, server
}

func TestMetricsAndHealth(t *testing.T) {
	c, server := busyCluster(t)
	_, metrics := fetch(t, http.MethodGet, server.URL+"/metrics")
	wantAll(t, metrics, "hedgerow_leader 1", "hedgerow_workers 3", "hedgerow_jobs_running 1", "hedgerow_rows_scored_total 10200",
		`hedgerow_tasks{state="running"} 3`, `hedgerow_jobs_ended_total{state="failed"} 1`, `hedgerow_task_setbacks_total{reason="lost"} 0`)
	if code, _ := fetch(t, http.MethodPost, server.URL); code != http.StatusMethodNotAllowed {
		t.Errorf("a POST got %d", code)
	}

	standby := listen(t)
	if code, _ := fetch(t, http.MethodGet, standby.URL+"/readyz"); code != http.StatusServiceUnavailable || !strings.HasPrefix(standby.URL, "http://127.0.0.1:") {
		t.Errorf("%s answered %d before it had a role", standby.URL, code)
	}
	c.Coordinator(coordinator.Config{Monitor: standby, Lease: coordinator.DefaultLease})
	c.Eventually("the standby to be ready", func() bool {
		code, _ := fetch(t, http.MethodGet, standby.URL+"/readyz")
		return code == http.StatusOK
	})
	for path, want := range map[string]string{"/": "standing by", "/metrics": "hedgerow_leader 0", "/healthz": "ok"} {
		_, body := fetch(t, http.MethodGet, standby.URL+path)
		wantAll(t, body, want)
	}
}

// inChromium returns the page as a browser has it. Set HEDGEROW_TEST_SCREENSHOT to a .png file to see it.
func inChromium(t *testing.T, c *clustertest.Cluster, server *jobs.Monitor) string {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	// Its helper processes may still be writing here when the test ends.
	profile, err := os.MkdirTemp("", "chromium-")
	must(t, err)
	defer os.RemoveAll(profile)
	args := []string{
		"--headless", "--no-sandbox", "--disable-gpu", "--user-data-dir=" + profile, "--window-size=1200,1300", "--dump-dom",
		"--disable-background-networking", "--disable-component-update", "--no-first-run", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if file := os.Getenv("HEDGEROW_TEST_SCREENSHOT"); file != "" {
		args = append(args, "--screenshot="+file)
	}
	output, err := exec.CommandContext(c.Context(), chromium, append(args, server.URL)...).Output()
	must(t, err)
	return string(output)
}

func TestStatusPageInChromium(t *testing.T) {
	c, server := busyCluster(t)
	dom := inChromium(t, c, server)
	wantAll(t, dom, "credit-nightly", "9,000 of 14,000 rows", "rows a second", " left<", `3 <span class="soft">of 3`, "12 GiB",
		`&lt;b id="typed"&gt;Q3 &amp; "more"&lt;/b&gt;`, "encrypt it with the current schema")
	if strings.Contains(dom, `<b id="typed">`) {
		t.Error("a label became markup")
	}
	if merged, running := strings.Count(dom, `title="merged"`), strings.Count(dom, `title="running"`); merged != 90 || running != 3 {
		t.Errorf("the grid has %d merged and %d running tasks, want 90 and 3", merged, running)
	}
}
