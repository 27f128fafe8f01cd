package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"hedgerow/internal/problem"
	"hedgerow/storage"
)

// The folders of a work location. Each role needs rights to only some of them.
const (
	uploadsFolder = "uploads"
	recordsFolder = "jobs"
	modelsFolder  = "models"
	splitsFolder  = "splits"
	sumsFolder    = "sums"
	ledgerFolder  = "ledger"

	clientsFolder      = "clients"
	clientModelsFolder = "client-models"
	sightingsFolder    = "sightings"
)

const (
	maxWorkFileBytes = 4 << 30
	parallelReads    = 16
	// strayAge is how long an upload may wait for its job before it counts as abandoned.
	strayAge = time.Hour
)

// A Record is a job as storage keeps it.
type Record struct {
	Status
	// Token is that of the request which last started the job.
	Token string `json:"token"`
	// Strikes counts, for each task of a running job, its failures and lost workers, but not outages.
	Strikes map[string]int `json:"strikes,omitempty"`
	// CleanedUp is true once an ended job has nothing left to delete.
	CleanedUp bool `json:"tidied,omitempty"`
	// DeleteThrough is the time of the dataset's newest object when the result was
	// complete. Whatever is newer belongs to a later upload, and stays.
	DeleteThrough time.Time `json:"delete_through,omitzero"`
	// Granted counts the rows that the client's quota has let through, and Counted those that earlier entries of the ledger have.
	Granted int `json:"granted,omitempty"`
	Counted int `json:"counted,omitempty"`
	// Started and Cost are as in [Entry], and Booked is true once that is in the ledger.
	Started time.Time `json:"started,omitzero"`
	Cost    Cost      `json:"cost,omitzero"`
	Booked  bool      `json:"booked,omitempty"`
}

// Work is the cluster's private storage: records, models, splits, lifts, partial sums, masks, standing jobs and the ledger.
// A file that is absent or does not match its checksum is [problem.Damaged].
type Work struct{ store storage.Store }

// OpenWork opens a work location.
func OpenWork(open Opener, location string) (Work, error) {
	store, err := open.Open(location)
	return Work{store}, err
}

// Location is where the files are.
func (w Work) Location() string { return w.store.Location() }

func (w Work) put(ctx context.Context, name string, contents []byte) error {
	return w.store.Put(ctx, name, encodeWorkFile(name, contents))
}

func (w Work) get(ctx context.Context, name string) ([]byte, error) {
	file, err := w.store.Get(ctx, name, maxWorkFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, damaged(name, "is missing")
	} else if err != nil {
		return nil, err
	}
	return decodeWorkFile(name, file)
}

// A document is what a work file holds as JSON.
type document interface {
	Record | []Part | Registration | Sighting | Entry | Question
}

func putJSON[T document](ctx context.Context, w Work, name string, value T) error {
	contents, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return w.put(ctx, name, contents)
}

// readAll decodes each file in a folder by its base name, and says which ones it cannot.
func readAll[T document](ctx context.Context, w Work, folder string) (values map[string]T, unreadable []error, err error) {
	objects, err := w.store.List(ctx, folder)
	if err != nil {
		return nil, nil, err
	}
	return readObjects[T](ctx, w, objects)
}

func readObjects[T document](ctx context.Context, w Work, objects []storage.Object) (values map[string]T, unreadable []error, err error) {
	values = make(map[string]T, len(objects))
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for _, object := range objects {
		group.Go(func() error {
			var value T
			contents, err := w.get(ctx, object.Name)
			if err == nil && json.Unmarshal(contents, &value) != nil {
				err = damaged(object.Name, "is damaged")
			}
			mu.Lock()
			defer mu.Unlock()
			switch problem.KindOf(err) {
			case problem.Damaged, problem.Unsupported:
				unreadable = append(unreadable, err)
				return nil
			}
			values[path.Base(object.Name)] = value
			return err
		})
	}
	err = group.Wait()
	return values, unreadable, err
}

func uploadName(request Request) string {
	return uploadsFolder + "/" + Digest([]byte(request.Token+request.Model))
}

// PutUpload leaves a request's model for the coordinator to collect.
func (w Work) PutUpload(ctx context.Context, request Request, model []byte) error {
	return w.put(ctx, uploadName(request), model)
}

// Upload reads a request's model.
func (w Work) Upload(ctx context.Context, request Request) ([]byte, error) {
	model, err := w.get(ctx, uploadName(request))
	if err == nil && Digest(model) != request.Model {
		return nil, damaged(uploadName(request), "holds another model")
	}
	return model, err
}

// DeleteUpload removes a request's model.
func (w Work) DeleteUpload(ctx context.Context, request Request) error {
	return w.store.Delete(ctx, uploadName(request))
}

// PutModel stores a job's model.
func (w Work) PutModel(ctx context.Context, job string, model []byte) error {
	return w.put(ctx, modelsFolder+"/"+job, model)
}

// Model reads a job's model.
func (w Work) Model(ctx context.Context, job string) ([]byte, error) {
	return w.get(ctx, modelsFolder+"/"+job)
}

// DeleteModel removes a job's model.
func (w Work) DeleteModel(ctx context.Context, job string) error {
	return w.store.Delete(ctx, modelsFolder+"/"+job)
}

// PutRecord stores a job's record.
func (w Work) PutRecord(ctx context.Context, record Record) error {
	return putJSON(ctx, w, recordsFolder+"/"+record.ID, record)
}

// Records reads every job's record by id. One bad file does not hide the rest.
func (w Work) Records(ctx context.Context) (records map[string]Record, unreadable []error, err error) {
	return readAll[Record](ctx, w, recordsFolder)
}

// DeleteRecord removes a job's record.
func (w Work) DeleteRecord(ctx context.Context, job string) error {
	return w.store.Delete(ctx, recordsFolder+"/"+job)
}

func splitName(job string, block int) string {
	return path.Join(splitsFolder, job, strconv.Itoa(block))
}

// PutSplit stores how a block is shared out. One that stays whole needs no file, which
// keeps storage out of the way of most tasks: the task itself, or its sum, says as much.
func (w Work) PutSplit(ctx context.Context, job string, block int, parts []Part) error {
	if len(parts) == 1 {
		return nil
	}
	return putJSON(ctx, w, splitName(job, block), parts)
}

// Splits reads the splits of a job's unfinished blocks. It leaves out damaged ones, which can be made again.
func (w Work) Splits(ctx context.Context, job string) (map[int][]Part, error) {
	files, _, err := readAll[[]Part](ctx, w, splitsFolder+"/"+job)
	splits := make(map[int][]Part, len(files))
	for name, parts := range files {
		if block, err := strconv.Atoi(name); err == nil {
			splits[block] = parts
		}
	}
	return splits, err
}

func sumName(task TaskID) string { return sumsFolder + "/" + task.key() }

// PutSum stores a task's partial sum.
func (w Work) PutSum(ctx context.Context, task TaskID, sum []byte) error {
	return w.put(ctx, sumName(task), sum)
}

// Sum reads a task's partial sum.
func (w Work) Sum(ctx context.Context, task TaskID) ([]byte, error) {
	return w.get(ctx, sumName(task))
}

// Sums returns a test for whether one of a job's tasks had a partial sum during the call.
func (w Work) Sums(ctx context.Context, job string) (has func(TaskID) bool, err error) {
	objects, err := w.store.List(ctx, sumsFolder+"/"+job)
	names := make(map[string]bool, len(objects))
	for _, object := range objects {
		names[object.Name] = true
	}
	return func(task TaskID) bool { return names[sumName(task)] }, err
}

// DeleteSums removes some tasks' partial sums.
func (w Work) DeleteSums(ctx context.Context, tasks ...TaskID) error {
	for _, task := range tasks {
		if err := w.store.Delete(ctx, sumName(task)); err != nil {
			return err
		}
	}
	return nil
}

// DeleteBlock removes the split and the partial sums of a block, given all of its tasks.
func (w Work) DeleteBlock(ctx context.Context, tasks []TaskID) error {
	if err := w.DeleteSums(ctx, tasks...); err != nil {
		return err
	}
	if len(tasks) <= 1 {
		return nil
	}
	return w.store.Delete(ctx, splitName(tasks[0].Job, tasks[0].Block))
}

// DeleteBlocks removes all of a job's splits and partial sums.
func (w Work) DeleteBlocks(ctx context.Context, job string) error {
	if err := RemoveAll(ctx, w.store, splitsFolder+"/"+job); err != nil {
		return err
	}
	return RemoveAll(ctx, w.store, sumsFolder+"/"+job)
}

// Sweep removes what killed processes left: abandoned uploads, and the files of
// jobs for which keep is false. It touches only names of the form that it writes.
func (w Work) Sweep(ctx context.Context, keep func(job string) bool) error {
	err := w.sweep(ctx, uploadsFolder, func(digest string, o storage.Object) bool {
		return isDigest(digest, digestLength) && time.Since(o.Modified) > strayAge
	})
	if err != nil {
		return err
	}
	return w.sweepUnowned(ctx, keep, modelsFolder, splitsFolder, sumsFolder, MasksFolder)
}

// sweepUnowned removes, from some folders, what lies under an id for which keep is false.
func (w Work) sweepUnowned(ctx context.Context, keep func(id string) bool, folders ...string) error {
	for _, folder := range folders {
		if err := w.sweep(ctx, folder, func(id string, _ storage.Object) bool { return isDigest(id, idLength) && !keep(id) }); err != nil {
			return err
		}
	}
	return nil
}

// sweep removes a folder's stray objects. Each one's owner is the part of its name that follows the folder.
func (w Work) sweep(ctx context.Context, folder string, stray func(owner string, o storage.Object) bool) error {
	objects, err := w.store.List(ctx, folder)
	for _, object := range objects {
		if owner, _, _ := strings.Cut(strings.TrimPrefix(object.Name, folder+"/"), "/"); err == nil && stray(owner, object) {
			err = w.store.Delete(ctx, object.Name)
		}
	}
	return err
}
