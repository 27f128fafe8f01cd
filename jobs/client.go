package jobs

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/nats-io/nats.go"

	"hedgerow/internal/problem"
)

const (
	// requestTimeout is well above the second after which a coordinator replies "pending".
	requestTimeout = 3 * time.Second
	// pollPause separates progress reports, and attempts that failed.
	pollPause = 250 * time.Millisecond
	// maxUploads allows for an upload that was collected by a coordinator which then died.
	maxUploads = 4
	// maxRefusals bounds the repeats of a request that fails for no reason that is known to pass.
	maxRefusals = 5
)

// A Client submits and manages jobs. Its methods may run concurrently. They wait
// out a storage outage, and fail with [ErrUnreachable] if no coordinator answers
// within the endpoint's timeout.
type Client struct {
	conn      *Conn
	submitter string
}

// NewClient returns a client that uses conn.
func NewClient(conn *Conn) *Client { return &Client{conn, submitterOf(conn.endpoint)} }

// submitterOf names this process's user for the ledger. NATS does not tell the coordinator who sent a request.
func submitterOf(endpoint Endpoint) string {
	name := strconv.Itoa(os.Getuid()) // a container's user may have no name
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	host, _ := os.Hostname()
	if name += "@" + host; endpoint.User != "" {
		name += " as " + endpoint.User
	}
	return name
}

// Submit starts a job. If the same job is running it attaches to it, and if it has ended it resumes it.
func (c *Client) Submit(ctx context.Context, model []byte, spec Spec) (Status, error) {
	if err := spec.Check(); err != nil {
		return Status{}, err
	}
	return onlyJob(c.callWithModel(ctx, OpSubmit, Request{Spec: spec}, model))
}

// callWithModel is call for a request whose model goes through storage, when the coordinator asks for it.
func (c *Client) callWithModel(ctx context.Context, op Op, request Request, model []byte) (Reply, error) {
	if len(model) > maxModelBytes {
		return Reply{}, problem.New(problem.TooLarge, "the model is over %d bytes", maxModelBytes).Hint("use a smaller model")
	}
	request.Token, request.Model = rand.Text(), Digest(model)
	for uploads := 0; ; uploads++ {
		reply, err := c.call(ctx, op, request)
		if err != nil || reply.UploadTo == "" {
			return reply, err
		}
		if uploads == maxUploads {
			return Reply{}, problem.New(problem.Usage, "the coordinator cannot see the model that was put in %s", reply.UploadTo).
				Hint("give the coordinator a --store that this machine shares: the same S3 server, or a shared folder")
		}
		if err := c.upload(ctx, reply.UploadTo, request, model); err != nil {
			return Reply{}, err
		}
	}
}

func (c *Client) upload(ctx context.Context, location string, request Request, model []byte) error {
	work, err := OpenWork(nil, location)
	if err != nil {
		return err
	}
	_, err = backoff.Retry(ctx, func() (struct{}, error) {
		err := work.PutUpload(ctx, request, model)
		// An embedded cluster's work folder is on this machine's disk, which nobody is about to mend.
		if err != nil && (!IsOutage(err) || c.conn.endpoint.embedded != nil) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, c.retryEvery(time.Second, "waiting for storage")...)
	return err
}

// retryEvery tries again at a steady pace with no time limit, and logs the first failure.
func (c *Client) retryEvery(pause time.Duration, warning string) []backoff.RetryOption {
	var once sync.Once
	warn := func(err error, _ time.Duration) { once.Do(func() { c.conn.log.Warn(warning, "error", err) }) }
	return []backoff.RetryOption{backoff.WithBackOff(backoff.NewConstantBackOff(pause)), backoff.WithMaxElapsedTime(0), backoff.WithNotify(warn)}
}

// Wait returns when the job has ended, with [Status.Err], or when ctx does. It outlasts every fault
// of the cluster. If progress is not nil, it is called after each block and a few times a second.
func (c *Client) Wait(ctx context.Context, id string, progress func(Status)) (Status, error) {
	changed := make(chan struct{}, 1)
	subscription, err := c.conn.Subscribe(ChangedPrefix+id, func(*nats.Msg) { Signal(changed) })
	if err != nil {
		return Status{}, err
	}
	defer func() { _ = subscription.Unsubscribe() }()
	status := Status{Job: Job{ID: id}, State: Running}
	for {
		reply, err := c.ask(ctx, OpShow, Request{Token: rand.Text(), ID: id})
		switch {
		case ctx.Err() != nil:
			return status, context.Cause(ctx)
		case problem.Permanent(err):
			return status, err
		case err != nil && c.conn.IsClosed():
			return status, c.conn.Lost()
		case err != nil:
			status.Trouble = err.Error()
		case len(reply.Jobs) == 1:
			status = reply.Jobs[0]
		}
		if progress != nil {
			progress(status)
		}
		if status.State != Running {
			return status, status.Err()
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-time.After(pollPause):
		}
	}
}

// Nudge says that a followed dataset has changed. If it is lost, the coordinator notices a little later.
func (c *Client) Nudge(id string) {
	_ = c.conn.Publish(APIPrefix+string(OpNudge), Encode(Request{Version: requestVersion, Token: rand.Text(), ID: id}))
}

// List returns every job, newest first.
func (c *Client) List(ctx context.Context) ([]Status, error) {
	all := []Status{}
	for after := ""; ; after = all[len(all)-1].ID {
		reply, err := c.call(ctx, OpList, Request{ID: after})
		all = append(all, reply.Jobs...)
		if err != nil || !reply.More || len(reply.Jobs) == 0 {
			slices.SortFunc(all, NewestFirst)
			return all, err
		}
	}
}

// NewestFirst orders jobs by when they were submitted.
func NewestFirst(a, b Status) int {
	return cmp.Or(b.Submitted.Compare(a.Submitted), cmp.Compare(a.ID, b.ID))
}

// Show returns one job. Here and below, the start of an id will do.
func (c *Client) Show(ctx context.Context, id string) (Status, error) {
	return onlyJob(c.call(ctx, OpShow, Request{ID: id}))
}

// Cancel stops a job and its running tasks. The blocks already in its result stay.
func (c *Client) Cancel(ctx context.Context, id string) (Status, error) {
	return onlyJob(c.call(ctx, OpCancel, Request{ID: id}))
}

// Retry resumes a failed or cancelled job, or tries again to delete the dataset of one that is done.
func (c *Client) Retry(ctx context.Context, id string) (Status, error) {
	return onlyJob(c.call(ctx, OpRetry, Request{ID: id}))
}

// Prune forgets the jobs that ended at least olderThan ago, and returns them. It touches no dataset or result.
func (c *Client) Prune(ctx context.Context, olderThan time.Duration) ([]Status, error) {
	for pruned := []Status{}; ; {
		reply, err := c.call(ctx, OpPrune, Request{OlderThan: olderThan})
		if pruned = append(pruned, reply.Jobs...); err != nil || !reply.More {
			return pruned, err
		}
	}
}

func onlyJob(reply Reply, err error) (Status, error) { return only(reply.Jobs, err) }

func only[T Status | StandingStatus](answers []T, err error) (none T, _ error) {
	if err != nil {
		return none, err
	}
	if len(answers) != 1 {
		return none, fmt.Errorf("the coordinator gave %d answers instead of one", len(answers))
	}
	return answers[0], nil
}

// eachPage follows [Reply.Next] to the end of a listing.
func (c *Client) eachPage(ctx context.Context, op Op, request Request, take func(Reply)) error {
	for {
		reply, err := c.call(ctx, op, request)
		if err != nil {
			return err
		}
		if take(reply); reply.Next == "" {
			return nil
		}
		request.ID = reply.Next
	}
}

// call repeats a request until it has a final answer.
func (c *Client) call(ctx context.Context, op Op, request Request) (Reply, error) {
	request.Token = cmp.Or(request.Token, rand.Text())
	timeout, heard, refusals := c.conn.endpoint.Timeout, time.Now(), 0
	return backoff.Retry(ctx, func() (Reply, error) {
		reply, err := c.ask(ctx, op, request)
		for reply.Pending && ctx.Err() == nil {
			heard = time.Now()
			reply, err = c.ask(ctx, op, request)
		}
		silent := errors.Is(err, ErrUnreachable)
		if !silent {
			heard = time.Now()
		}
		if err != nil && !silent && (reply.Failure == nil || !reply.Failure.Outage) {
			refusals++
		}
		switch {
		case ctx.Err() != nil:
			return Reply{}, backoff.Permanent(context.Cause(ctx))
		case !problem.Transient(err), refusals == maxRefusals:
			return reply, backoff.Permanent(err)
		case c.conn.IsClosed():
			return reply, backoff.Permanent(c.conn.Lost())
		case silent && timeout > 0 && time.Since(heard) > timeout:
			return reply, backoff.Permanent(fmt.Errorf("%w after %s; is `hedgerow coordinator` running?", err, timeout))
		}
		return reply, err
	}, c.retryEvery(pollPause, "waiting for the cluster")...)
}

// ask sends a request once.
func (c *Client) ask(ctx context.Context, op Op, request Request) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request.Version, request.Submitter = requestVersion, c.submitter
	message, err := c.conn.RequestWithContext(ctx, APIPrefix+string(op), Encode(request))
	switch last := c.conn.LastError(); {
	case err != nil && errors.Is(last, nats.ErrPermissionViolation):
		return Reply{}, problem.New(problem.Denied, "%w", last).Hint("connect as a NATS user that may submit jobs")
	case err != nil && c.conn.IsClosed():
		return Reply{}, c.conn.Lost()
	case err != nil && c.conn.IsConnected():
		return Reply{}, fmt.Errorf("%w: no coordinator", ErrUnreachable)
	case err != nil:
		return Reply{}, fmt.Errorf("%w: no NATS", ErrUnreachable)
	}
	var reply Reply
	if err := json.Unmarshal(message.Data, &reply); err != nil {
		return Reply{}, fmt.Errorf("cannot read the coordinator's reply: %w", err)
	}
	if reply.Failure != nil {
		return reply, reply.Failure.Err()
	}
	return reply, nil
}
