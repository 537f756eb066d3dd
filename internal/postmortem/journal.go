package postmortem

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/nodehealth/nodehealth/internal/jsonlimit"
)

// journalKind describes a file with one JSON record a line. It only grows at its end, or is replaced whole by a
// rename, so a kill can damage its last line and nothing else.
type journalKind struct {
	file  string
	limit int // bytes
	// compact chooses the lines, at most budget bytes of them, that stay when the file is full.
	compact func(lines [][]byte, budget int) [][]byte
	// grave is set where a stall or a fatal error is recorded. A compaction must not undo the sync of that record.
	grave bool
}

// appendTo adds records to the journal in dir, all of them or none.
func appendTo[T any](dir string, kind journalKind, records ...T) error {
	if len(records) == 0 {
		return nil
	}
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for i := range records {
		if err := encoder.Encode(&records[i]); err != nil {
			return err
		}
	}
	path := filepath.Join(dir, kind.file)
	fitted, err := appendWithin(path, lines.Bytes(), kind.limit)
	if fitted || err != nil {
		return err
	}
	old, err := readAtMost(path, kind.limit)
	if err != nil {
		return err
	}
	kept := kind.compact(slices.Collect(bytes.Lines(append(old, lines.Bytes()...))), kind.limit/2)
	return replace(path, bytes.Join(kept, nil), kind.grave)
}

func appendWithin(path string, lines []byte, limit int) (fitted bool, err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, fileMode)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil || size+int64(len(lines)) > int64(limit) {
		return false, err
	}
	if _, err := file.Write(lines); err != nil {
		// A full disk takes part of a write. Left there, it would spoil the line that follows.
		_ = file.Truncate(size)
		return false, err
	}
	return true, nil
}

// replace gives a file new content, such that a kill leaves either the old or the new.
func replace(path string, content []byte, synced bool) error {
	temp := path + tempSuffix
	if err := os.WriteFile(temp, content, fileMode); err != nil {
		_ = os.Remove(temp)
		return err
	}
	if synced {
		syncFile(temp)
	}
	return os.Rename(temp, path)
}

// syncFile does its best. A file may not exist yet, and not every system can sync a folder.
func syncFile(path string) {
	if file, err := os.Open(path); err == nil {
		_ = file.Sync()
		_ = file.Close()
	}
}

// shortestRecord is less than the length of a record's time alone. Shorter lines are skipped, because each would cost a
// whole struct.
const shortestRecord = 24

// readFrom returns a journal's records, and counts in damaged the lines that are none.
func readFrom[T any](dir string, kind journalKind, damaged *int) ([]T, error) {
	content, err := readAtMost(filepath.Join(dir, kind.file), kind.limit)
	records := []T{}
	for line := range bytes.Lines(content) {
		var record T
		if len(line) < shortestRecord || jsonlimit.Unmarshal(line, &record) != nil {
			*damaged++
			continue
		}
		records = append(records, record)
	}
	return records, err
}

// readLast is [readFrom] for a journal in which only the last record counts. It returns nil if there is no record.
func readLast[T any](dir string, kind journalKind, damaged *int) (*T, error) {
	records, err := readFrom[T](dir, kind, damaged)
	if len(records) == 0 {
		return nil, err
	}
	return &records[len(records)-1], err
}

// readAtMost reads up to limit bytes of a file. A missing file counts as empty, because a run can be killed before it
// has written the file.
func readAtMost(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, int64(limit)))
}

// replaceJSON is [replace] for a file that holds one JSON value.
func replaceJSON[T any](path string, value T) error {
	content, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("encoding %s: %w", filepath.Base(path), err)
	}
	return replace(path, append(content, '\n'), false)
}
