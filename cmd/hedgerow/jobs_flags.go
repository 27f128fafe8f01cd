package main

import (
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"hedgerow/jobs"
)

// natsFlags adds the flags with which a client reaches the cluster.
func natsFlags(flags *pflag.FlagSet) *jobs.Endpoint {
	endpoint := endpointFlags(flags)
	flags.DurationVar(&endpoint.Timeout, "nats-timeout", time.Minute, "how long to wait for the cluster's first answer (0: for ever)")
	return endpoint
}

func endpointFlags(flags *pflag.FlagSet) *jobs.Endpoint {
	var endpoint jobs.Endpoint
	flags.StringVar(&endpoint.URL, "nats", "", "the cluster's NATS server, as a `URL`; separate several with commas")
	flags.StringVar(&endpoint.CA, "nats-ca", "", "require TLS, and trust the certificate authority in this `FILE`")
	flags.StringVar(&endpoint.Cert, "nats-cert", "", "`FILE` with a client certificate")
	flags.StringVar(&endpoint.Key, "nats-key", "", "`FILE` with that certificate's key")
	flags.StringVar(&endpoint.User, "nats-user", "", "NATS user `NAME`")
	flags.StringVar(&endpoint.Password, "nats-password", "", "its password, as `TEXT`; prefer HEDGEROW_NATS_PASSWORD, which ps does not show")
	flags.StringVar(&endpoint.PasswordFile, "nats-password-file", "", "`FILE` with its password")
	flags.StringVar(&endpoint.Creds, "nats-creds", "", "NATS credentials `FILE`")
	return &endpoint
}

// resources are zero where the container's limits apply.
type resources struct {
	threads int
	memory  byteSize
}

func resourceFlags(flags *pflag.FlagSet) *resources {
	var r resources
	flags.Var((*positive)(&r.threads), "threads", "use `N` cores (default: the container's limit)")
	flags.Var((*memorySize)(&r.memory), "memory", "use at most this `SIZE`, such as 8GiB (default: the container's limit)")
	return &r
}

// positive is a flag that counts from one.
type positive int

const maxPositive = 4096

func (p *positive) String() string { return strconv.Itoa(int(*p)) }
func (p *positive) Type() string   { return "int" }

func (p *positive) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > maxPositive {
		return errors.New("want a whole number from 1 to " + strconv.Itoa(maxPositive))
	}
	*p = positive(n)
	return nil
}

// byteSize is a flag such as 512MiB or 8GB.
type byteSize int64

func (b *byteSize) Type() string { return "size" }

func (b *byteSize) String() string {
	if *b == 0 {
		return "0"
	}
	return humanize.IBytes(uint64(*b))
}

func (b *byteSize) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n > math.MaxInt64 {
		return errors.New("want a size such as 512MiB or 8GiB")
	}
	*b = byteSize(n)
	return nil
}

// memorySize is a byteSize that catches a forgotten unit.
type memorySize byteSize

func (m *memorySize) Type() string   { return "size" }
func (m *memorySize) String() string { return (*byteSize)(m).String() }

func (m *memorySize) Set(text string) error {
	if err := (*byteSize)(m).Set(text); err != nil || *m >= 16<<20 {
		return err
	}
	return errors.New("want at least 16MiB, with a unit")
}
