package store

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nodehealth/nodehealth/internal/text"
)

// maxHostName is the longest DNS name, with room for a port.
const maxHostName = 260

// hosts tells a client of one service from a client that fetches from many hosts.
type hosts struct {
	first atomic.Pointer[string]
	many  atomic.Bool
	aging atomic.Bool // the details show failures, which lapse with no event
}

type hostKey struct{}

// CallHost is [Operation.Do] for a call to one of the hosts that a client can reach.
func (o *Operation) CallHost(ctx context.Context, host string, call func(context.Context) error) error {
	if h := &o.store.hosts; !h.many.Load() {
		if h.first.Load() == nil {
			h.first.CompareAndSwap(nil, new(strings.Clone(host)))
		}
		if *h.first.Load() != host {
			h.many.Store(true)
			o.store.unjudged.Store(true)
		}
	}
	return o.Do(context.WithValue(ctx, hostKey{}, host), call)
}

// BeginAtHost is [Operation.Begin] for a later part of a call that [Operation.CallHost] made, such as reading its
// response.
func (o *Operation) BeginAtHost(host string) Call {
	c := o.Begin()
	c.host = host
	return c
}

func hostOf(ctx context.Context) string {
	host, _ := ctx.Value(hostKey{}).(string)
	return host
}

// shownHost runs the host program's redactor, and so must not be called under the cell's mutex.
func (s *Store) shownHost(host string) string {
	if host == "" {
		return ""
	}
	return strings.Clone(text.Printable(text.Cut(s.Node.Scrub(host), maxHostName)))
}

func (s *Store) countByShare(now time.Duration) {
	if s.hosts.first.Load() == nil {
		return
	}
	if s.hosts.many.Load() {
		s.rule.CallsManyHosts()
	}
	var succeeded uint64
	for _, o := range s.allOperations() {
		succeeded += o.folded.Load()
	}
	s.hosts.aging.Store(s.rule.CountCalls(now, succeeded))
}
