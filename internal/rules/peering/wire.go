package peering

import (
	"bytes"
	"encoding/binary"
	"errors"
	"time"
)

const (
	version = 1

	maxStalls = 6
	maxStores = 8 // the bound of each of a digest's two lists of stores
	// MaxSize is the size in bytes of a digest whose lists are all full.
	MaxSize = 12 + 30*maxStalls + 2*4*maxStores

	// longest is the longest timeout or age that a digest can carry. Sums of such durations cannot overflow.
	longest = (1<<32 - 1) * time.Millisecond
)

// Drop says why a digest is not used. The report and the metric show these values.
type Drop string

// The reasons to drop a digest.
const (
	Malformed      Drop = "malformed"
	Oversized      Drop = "oversized"
	UnknownVersion Drop = "unknown_version"
)

// A digest is a wireHeader, its wireStalls, and the hashes of its two lists of stores, all big-endian.
type wireHeader struct {
	Version                  uint8
	Run                      uint32
	Stretch                  uint16
	Flags                    Flags
	Stalls, Failing, Vouched uint8
}

type wireStall struct {
	Key          Key
	Holds        uint8
	Trial        Trial
	Timeout, Age uint32 // in milliseconds
}

// Encode returns the digest in its wire format, which has at most MaxSize bytes.
func (d *Digest) Encode() []byte {
	stalls := make([]wireStall, len(d.Stalls))
	for i, s := range d.Stalls {
		stalls[i] = wireStall{Key: s.Key, Trial: s.Trial, Timeout: milliseconds(s.Timeout), Age: milliseconds(s.Age)}
		if s.Holds {
			stalls[i].Holds = 1
		}
	}
	header := wireHeader{version, d.Run, d.Stretch, d.Flags, uint8(len(stalls)), uint8(len(d.Failing)), uint8(len(d.Vouched))}
	var out bytes.Buffer
	for _, part := range [...]any{header, stalls, d.Failing, d.Vouched} {
		_ = binary.Write(&out, binary.BigEndian, part) // cannot fail: each part has a fixed size, and the buffer grows
	}
	return out.Bytes()
}

func milliseconds(d time.Duration) uint32 { return uint32(min(max(d, 0), longest).Milliseconds()) }

// Decode returns the digest in data, or why data cannot be used. The digest does not refer to data.
func Decode(data []byte) (*Digest, Drop) {
	switch {
	case len(data) > 0 && data[0] != version: // first, since a later version may well be longer
		return nil, UnknownVersion
	case len(data) > MaxSize:
		return nil, Oversized
	}
	in := bytes.NewReader(data)
	var header wireHeader
	if binary.Read(in, binary.BigEndian, &header) != nil || header.Flags&^knownFlags != 0 ||
		header.Stalls > maxStalls || header.Failing > maxStores || header.Vouched > maxStores {
		return nil, Malformed
	}
	stalls, stallsErr := readList[wireStall](in, header.Stalls)
	failing, failingErr := readList[Hash](in, header.Failing)
	vouched, vouchedErr := readList[Hash](in, header.Vouched)
	if errors.Join(stallsErr, failingErr, vouchedErr) != nil || in.Len() > 0 {
		return nil, Malformed
	}
	d := &Digest{Run: header.Run, Stretch: header.Stretch, Flags: header.Flags, Failing: failing, Vouched: vouched}
	for _, s := range stalls {
		if s.Holds > 1 || s.Trial.Outcome > stalledAgain {
			return nil, Malformed
		}
		d.Stalls = append(d.Stalls, Stall{s.Key, s.Holds == 1, time.Duration(s.Timeout) * time.Millisecond, s.Trial, time.Duration(s.Age) * time.Millisecond})
	}
	return d, ""
}

func readList[T wireStall | Hash](in *bytes.Reader, length uint8) ([]T, error) {
	if length == 0 {
		return nil, nil
	}
	list := make([]T, length)
	return list, binary.Read(in, binary.BigEndian, list)
}
