package coordinator_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"hedgerow/coordinator"
	"hedgerow/internal/clustertest"
	"hedgerow/jobs"
	"hedgerow/worker"
)

// bureau has an earlier leader's entries in its ledger, a client at its quota and a paused one.
func bureau(t *testing.T) (*clustertest.Cluster, *jobs.Monitor) {
	c, server := start(t), listen(t)
	work, err := jobs.OpenWork(nil, c.Work)
	must(t, err)
	now := time.Now().UTC()
	for _, e := range []struct {
		client         string
		from, to, rows int
	}{{"Northwind", 30, 26, 99_000}, {"Northwind", 15, 11, 4000}, {markup, 13, 12, 900}, {"", 6, 3, 1200}} {
		ago := func(hours int) time.Time { return now.Add(-time.Duration(hours) * time.Hour) }
		must(t, work.Append(t.Context(), jobs.Entry{Version: jobs.LedgerVersion, Job: "earlier", Client: e.client, Rows: e.rows, Started: ago(e.from), Ended: ago(e.to)}))
	}
	c.Coordinator(coordinator.Config{Monitor: server, Lease: 6 * time.Second})
	c.Worker(worker.Config{Threads: 8, Memory: 16 << 30})
	limited := c.AddClient(jobs.StandingJob{Client: markup, DailyRows: 500, Priority: 2})
	limited.Land(`<b id="typed">`, 3).Noticed().Succeeds()
	limited.Land("tuesday", 3).Noticed().Until("it to be held", heldBy("quota"))
	c.AddClient(jobs.StandingJob{Client: "Northwind", Paused: true})
	return c, server
}

func TestMetricsByClient(t *testing.T) {
	_, server := bureau(t)
	_, metrics := fetch(t, http.MethodGet, server.URL+"/metrics")
	label := `{client="` + strings.ReplaceAll(markup, `"`, `\"`) + `"`
	wantAll(t, metrics, "hedgerow_client_rows_scored_total"+label+"} 300", "hedgerow_client_quota_rows"+label+"} 500",
		"hedgerow_client_quota_used_rows"+label+"} 300", "hedgerow_client_jobs_running"+label+"} 1",
		"hedgerow_client_jobs_ended_total"+label+`,state="done"} 1`, `hedgerow_client_jobs_ended_total{client="Northwind",state="failed"} 0`)
}

func TestClientsAndThroughputInChromium(t *testing.T) {
	c, server := bureau(t)
	dom := inChromium(t, c, server)
	wantAll(t, dom, "6,400 rows in all", `Northwind</bdi> <span class="soft">4,000`, `no client</bdi> <span class="soft">1,200`,
		`&lt;b id="typed"&gt;Q3 &amp; "more"&lt;/b&gt;</bdi> <span class="soft">1,200`, `300 <span class="soft">of 500`, ">paused<", "waits until 00:00 UTC")
	if strings.Contains(dom, `<b id="typed">`) {
		t.Error("a client's or a dataset's name became markup")
	}
	// Four hours cover seven whole bars, wherever they start.
	whole := regexp.MustCompile(`style="height: [\d.]+%" title="Northwind: 500 rows`).FindAllString(dom, -1)
	if bars := strings.Count(dom, `class="bar"`); bars != 48 || len(whole) < 7 {
		t.Errorf("the chart has %d bars, of which %d have half an hour of Northwind's", bars, len(whole))
	}
}
