package sqlstore

import "io"

// meter notes when a connection's socket is in use. That tells a call which waits for the server from a call whose rows
// nobody reads. The driver's tracer cannot tell them apart.
type meter struct {
	session *Session
	reader  io.Reader
	writer  io.Writer
}

// Meter wraps the two halves of the connection's socket, for a driver that allows it. Other drivers'
// connections use [Session.Enter] and [Session.Leave].
func (d *Dial) Meter(r io.Reader, w io.Writer) io.ReadWriter {
	d.Session.metered = true
	return &meter{d.Session, r, w}
}

func (m *meter) Read(p []byte) (int, error) {
	m.session.waiting.Add(1)
	defer m.done()
	return m.reader.Read(p)
}

// smallWrite is a size that fits any socket's buffer. Such a write does not wait, and the read of its reply follows at
// once, so it need not be metered.
const smallWrite = 4096

func (m *meter) Write(p []byte) (int, error) {
	if len(p) <= smallWrite {
		return m.writer.Write(p)
	}
	m.session.waiting.Add(1)
	defer m.done()
	return m.writer.Write(p)
}

func (m *meter) done() {
	m.session.movedAt.Store(int64(now()))
	m.session.waiting.Add(-1)
}
