package evidence

import (
	"context"
	"reflect"
	"runtime/pprof"
	"unsafe"
)

// Package pprof can replace a goroutine's labels, but cannot read them. The Go runtime keeps these two functions
// for the programs that must: see https://go.dev/issue/67401.

//go:linkname goroutineLabels runtime/pprof.runtime_getProfLabel
func goroutineLabels() unsafe.Pointer

//go:linkname setGoroutineLabels runtime/pprof.runtime_setProfLabel
func setGoroutineLabels(labels unsafe.Pointer)

// Label is a pprof label that is added to those that a goroutine already has. It is for one goroutine at a time.
type Label struct {
	set   pprof.LabelSet
	alone context.Context

	// The labels that the latest goroutine had, and those labels with this one added.
	found  unsafe.Pointer
	merged context.Context
}

// NewLabel returns a label with a key and a value.
func NewLabel(key, value string) *Label {
	set := pprof.Labels(key, value)
	alone := pprof.WithLabels(context.Background(), set)
	return &Label{set: set, alone: alone, merged: alone}
}

// Labels is a saved copy of a goroutine's pprof labels.
type Labels struct{ saved unsafe.Pointer }

// Add gives the calling goroutine the label, and returns the labels that the goroutine had before. Add allocates
// only if those labels differ from the ones that its previous call found.
func (l *Label) Add() (before Labels) {
	before.saved = goroutineLabels()
	if before.saved != l.found {
		l.found, l.merged = before.saved, l.alone
		if l.found != nil {
			l.merged = pprof.WithLabels(labelsContext{l.alone, l.found}, l.set)
		}
	}
	pprof.SetGoroutineLabels(l.merged)
	return before
}

// Restore gives the calling goroutine these labels again.
func (l Labels) Restore() { setGoroutineLabels(l.saved) }

// labelsContext presents a goroutine's labels to package pprof, which takes labels only from a context.
type labelsContext struct {
	context.Context // has labels, and so shows their private type
	labels          unsafe.Pointer
}

func (c labelsContext) Value(key any) any {
	if model := reflect.TypeOf(c.Context.Value(key)); model != nil && model.Kind() == reflect.Pointer {
		return reflect.NewAt(model.Elem(), c.labels).Interface()
	}
	return nil
}
