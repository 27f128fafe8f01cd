package jobs

import (
	"context"
	"strings"
)

// nameFor keeps users' text out of object names, where a slash or a letter's case would have a meaning.
func nameFor(text ...string) string { return Digest([]byte(strings.Join(text, "\x00")))[:2*idLength] }

// PutRegistration stores a standing job.
func (w Work) PutRegistration(ctx context.Context, r Registration) error {
	return putJSON(ctx, w, clientsFolder+"/"+nameFor(r.Client), r)
}

// Registrations reads every standing job. One bad file does not hide the rest.
func (w Work) Registrations(ctx context.Context) (all map[string]Registration, unreadable []error, err error) {
	return readAll[Registration](ctx, w, clientsFolder)
}

// DeleteRegistration removes a standing job and its model. Its sightings stay, in case it is added again.
func (w Work) DeleteRegistration(ctx context.Context, client string) error {
	if err := RemoveAll(ctx, w.store, clientModelsFolder+"/"+nameFor(client)); err != nil {
		return err
	}
	return w.store.Delete(ctx, clientsFolder+"/"+nameFor(client))
}

func clientModelName(s StandingJob) string {
	return clientModelsFolder + "/" + nameFor(s.Client) + "/" + s.Model
}

// PutClientModel stores a standing job's model beside any earlier one.
func (w Work) PutClientModel(ctx context.Context, s StandingJob, model []byte) error {
	return w.put(ctx, clientModelName(s), model)
}

// ClientModel reads a standing job's model.
func (w Work) ClientModel(ctx context.Context, s StandingJob) ([]byte, error) {
	return w.get(ctx, clientModelName(s))
}

// DeleteOldClientModels removes the models that a standing job had before its present one.
func (w Work) DeleteOldClientModels(ctx context.Context, s StandingJob) error {
	objects, err := w.store.List(ctx, clientModelsFolder+"/"+nameFor(s.Client))
	for _, object := range objects {
		if err == nil && object.Name != clientModelName(s) {
			err = w.store.Delete(ctx, object.Name)
		}
	}
	return err
}

func sightingsOf(s StandingJob) string {
	return sightingsFolder + "/" + nameFor(s.Client, s.Datasets, s.Results)
}

// PutSighting stores one.
func (w Work) PutSighting(ctx context.Context, s StandingJob, seen Sighting) error {
	return putJSON(ctx, w, sightingsOf(s)+"/"+nameFor(seen.Dataset), seen)
}

// Sightings reads a standing job's, by dataset. It leaves out damaged ones: a second job finds the result complete.
func (w Work) Sightings(ctx context.Context, s StandingJob) (map[string]Sighting, error) {
	files, _, err := readAll[Sighting](ctx, w, sightingsOf(s))
	byDataset := make(map[string]Sighting, len(files))
	for _, seen := range files {
		byDataset[seen.Dataset] = seen
	}
	return byDataset, err
}

// DeleteSighting removes that of a dataset which is gone.
func (w Work) DeleteSighting(ctx context.Context, s StandingJob, dataset string) error {
	return w.store.Delete(ctx, sightingsOf(s)+"/"+nameFor(dataset))
}
