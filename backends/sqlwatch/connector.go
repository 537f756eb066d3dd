package sqlwatch

import (
	"context"
	"database/sql/driver"
	"io"
	"time"

	"github.com/nodehealth/nodehealth/backends/internal/sqlstore"
)

// connector wraps each connection that the host's connector makes.
type connector struct {
	base   driver.Connector
	server *server
	pool   *sqlstore.DBPool
}

// Driver returns the host's own driver, since libraries choose their dialect by its type.
func (c *connector) Driver() driver.Driver { return c.base.Driver() }

func (c *connector) Connect(ctx context.Context) (driver.Conn, error) {
	return c.pool.Connect(ctx, c.connect)
}

func (c *connector) connect(ctx context.Context) (driver.Conn, error) {
	dial, dialedAt := c.server.watch.Dial(), time.Now()
	defer dial.End()
	base, err := c.base.Connect(ctx)
	if err != nil {
		return nil, err
	}
	id, asked, err := c.server.identify(ctx, base, dialedAt)
	if err != nil {
		base.Close()
		return nil, err
	}
	watched := &conn{base: base, server: c.server, pool: c.pool, session: dial.Session, gone: make(chan struct{}), anonymous: !asked}
	dial.Succeeded(id, watched.gone)
	return watched.withInterfacesOfBase(), nil
}

// Close is called by database/sql as the DB closes.
func (c *connector) Close() error {
	stores.Delete(c.pool.DB)
	c.server.watch.Remove()
	return closeConnector(c.base)
}

func closeConnector(c driver.Connector) error {
	if closer, ok := c.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
