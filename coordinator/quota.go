package coordinator

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"hedgerow/internal/problem"
	"hedgerow/jobs"
)

// awaitQuota returns once the job's client has been granted the rows of an inventory, and the grant is stored.
// Until then the job has no task for them, so it holds no worker.
func (j *job) awaitQuota(found jobs.Inventory) error {
	rows := jobs.CountRows(found.Blocks)
	j.leader.mu.Lock()
	had := j.record.Granted
	if !j.blocksKnown && j.Client != "" {
		j.record.Rows, j.record.Blocks, j.record.Closed = rows, len(found.Blocks), found.Closed
	}
	j.leader.mu.Unlock()
	if j.Client == "" || rows <= had {
		return nil
	}
	for said := ""; ; {
		var obstacle string
		err := j.retry(j.ctx, func() (err error) {
			obstacle, err = j.askForRows(had, rows)
			return err
		})
		if err != nil {
			return err
		}
		if j.setTrouble(obstacle); obstacle == "" {
			break
		}
		if obstacle != said {
			said = obstacle
			j.log.Warn("job held", "reason", obstacle)
		}
		if !jobs.Sleep(j.ctx, min(j.leader.Lease/10, time.Second)) {
			return j.ctx.Err()
		}
	}
	j.leader.mu.Lock()
	j.record.Granted = rows
	j.leader.mu.Unlock()
	return j.save(j.ctx, false)
}

// askForRows raises the job's grant from had to want, or says what it must wait for.
func (j *job) askForRows(had, want int) (obstacle string, err error) {
	c, err := j.leader.findClient(j.Client)
	if err != nil {
		return "", err
	}
	j.leader.mu.Lock()
	run := fmt.Sprint(j.ID, "-", j.record.Submitted.UnixNano())
	j.leader.mu.Unlock()
	err = c.change(func(r *jobs.Registration) (fits bool, err error) {
		quota := humanize.Comma(int64(r.DailyRows))
		if r.Paused {
			obstacle = "the client is paused"
			return false, nil
		}
		if r.DailyRows > 0 && want-had > r.DailyRows {
			return false, problem.New(problem.TooLarge, "%s has %s rows to score, and the client's quota is %s a day", j.Dataset, humanize.Comma(int64(want-had)), quota).
				Hint("have it sent as smaller datasets, or raise --daily-rows with `hedgerow clients update`")
		}
		if r.Quota, fits = r.Quota.Grant(run, had, want, r.DailyRows, time.Now()); !fits {
			obstacle = "it would pass the client's quota of " + quota + " rows a day, so it waits until 00:00 UTC or a higher quota"
		}
		return fits, nil
	})
	return obstacle, err
}
