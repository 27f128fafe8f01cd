package jobs

import (
	"context"
)

// AddClient registers a standing job, with its model.
func (c *Client) AddClient(ctx context.Context, model []byte, s StandingJob) (StandingStatus, error) {
	absolute, err := AllowList{s.Datasets, s.Results}.Absolute()
	if err != nil {
		return StandingStatus{}, err
	}
	s.Datasets, s.Results = absolute[0], absolute[1]
	if err := s.Check(); err != nil {
		return StandingStatus{}, err
	}
	return onlyClient(c.callWithModel(ctx, OpAddClient, Request{Standing: s}, model))
}

// UpdateClient changes a standing job's settings and, unless it is nil, its model. Jobs that have begun keep theirs.
func (c *Client) UpdateClient(ctx context.Context, name string, model []byte, change Change) (StandingStatus, error) {
	request := Request{ID: name, Change: change}
	if model == nil {
		return onlyClient(c.call(ctx, OpUpdateClient, request))
	}
	return onlyClient(c.callWithModel(ctx, OpUpdateClient, request, model))
}

// RemoveClient ends a standing job, and cancels the client's unfinished jobs. Results and the ledger stay.
func (c *Client) RemoveClient(ctx context.Context, name string) (StandingStatus, error) {
	return onlyClient(c.call(ctx, OpRemoveClient, Request{ID: name}))
}

// Clients returns every standing job, in order of name.
func (c *Client) Clients(ctx context.Context) ([]StandingStatus, error) {
	all := []StandingStatus{}
	err := c.eachPage(ctx, OpClients, Request{}, func(reply Reply) { all = append(all, reply.Clients...) })
	return all, err
}

func onlyClient(reply Reply, err error) (StandingStatus, error) { return only(reply.Clients, err) }
