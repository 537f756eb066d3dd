// Package jsonlimit decodes JSON from elsewhere in memory and time that stay in step with its length.
//
// A limit on length is not enough: encoding/json makes a whole struct of each "{}" or "0" in a list.
package jsonlimit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
)

const (
	maxDepth = 32   // a node's report has about 10
	maxKey   = 1024 // a name of 128 characters fits, however it is escaped

	// A record is an object, or an element of a list. The shortest that a node writes by the thousand has some 50 bytes.
	freeRecords    = 50_000
	bytesPerRecord = 24
	// A list of partitions is denser than that, and is known by its rising numbers.
	maxPartitions = 1 << 16
)

// Error says which limit some JSON is past.
type Error string

func (e Error) Error() string { return string(e) }

// Unmarshal is [json.Unmarshal], but first refuses with an [Error] what is past a limit.
func Unmarshal[T any](data []byte, into *T) error {
	if err := check(data); err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// container is an object or a list that has not been closed yet.
type container struct {
	isList bool
	rising int    // how many of its numbers were greater than the one before
	last   []byte // the latest of those numbers
}

// check returns an [Error] if data is past a limit. It leaves the syntax to encoding/json. Data that does not start
// with an object or a list has no structure to count.
func check(data []byte) error {
	allowed := freeRecords + len(data)/bytesPerRecord
	var open []container
	var token, previous []byte
	for rest, records := data, 0; ; previous = token {
		token, rest = next(rest)
		if len(token) == 0 {
			return nil
		}
		first := token[0]
		if len(open) == 0 && first != '{' && first != '[' {
			return nil
		}
		switch first {
		case ',':
		case ':':
			if len(previous) > maxKey {
				return Error(fmt.Sprintf("has a key longer than the limit of %d bytes", maxKey))
			}
		case '}', ']':
			open = open[:len(open)-1]
		case '{', '[':
			if first == '{' || len(open) > 0 && open[len(open)-1].isList {
				records++
			}
			open = append(open, container{isList: first == '['})
			if len(open) > maxDepth {
				return Error(fmt.Sprintf("is nested deeper than the limit of %d levels", maxDepth))
			}
		default:
			if inside := &open[len(open)-1]; inside.isList && !inside.takesPartition(token) {
				records++
			}
		}
		if records > allowed {
			return Error(fmt.Sprintf("has more records than the limit of %d for its length", allowed))
		}
	}
}

func (c *container) takesPartition(token []byte) bool {
	isNumber := '0' <= token[0] && token[0] <= '9'
	if !isNumber || c.rising == maxPartitions || cmp.Or(len(token)-len(c.last), bytes.Compare(token, c.last)) <= 0 {
		return false
	}
	c.rising, c.last = c.rising+1, token
	return true
}

// next cuts off one token. json.Decoder would allocate for each.
func next(data []byte) (token, rest []byte) {
	for len(data) > 0 && data[0] <= ' ' {
		data = data[1:]
	}
	length := min(1, len(data))
	switch {
	case length == 0 || isPunctuation(data[0]):
	case data[0] == '"':
		for ; length < len(data) && data[length] != '"'; length++ {
			if data[length] == '\\' {
				length++
			}
		}
		length = min(length+1, len(data))
	default:
		for length < len(data) && data[length] > ' ' && !isPunctuation(data[length]) {
			length++
		}
	}
	return data[:length], data[length:]
}

func isPunctuation(c byte) bool {
	return c == '{' || c == '}' || c == '[' || c == ']' || c == ',' || c == ':'
}
