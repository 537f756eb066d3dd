package sqlwatch

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/nodehealth/nodehealth/backends/internal/connstring"
)

// openConnector returns the connector that [sql.Open] would use.
func openConnector(driverName, dataSourceName string) (driver.Connector, error) {
	if known := sql.Drivers(); !slices.Contains(known, driverName) {
		// The name is masked, since the caller may have swapped it with the connection string.
		return nil, fmt.Errorf("unknown driver %q: import its package, or use one of %q", connstring.Mask(driverName), known)
	}
	return connstring.Parse(dataSourceName, func(dsn string) (driver.Connector, error) {
		db, err := sql.Open(driverName, dsn) // the only way to a registered driver
		if err != nil {
			return nil, err
		}
		d := db.Driver()
		_ = db.Close() // it has made no connection
		if err := checkDSN(d, dsn); err != nil {
			return nil, err
		}
		if withConnector, ok := d.(driver.DriverContext); ok {
			return withConnector.OpenConnector(dsn)
		}
		return dsnConnector{d, dsn}, nil
	})
}

type dsnConnector struct {
	driver driver.Driver
	dsn    string
}

func (c dsnConnector) Connect(context.Context) (driver.Conn, error) { return c.driver.Open(c.dsn) }
func (c dsnConnector) Driver() driver.Driver                        { return c.driver }

// checkDSN finds a bad connection string for the drivers that parse it only as they connect. It calls no
// server. A real connection would not do: its error does not say whether the string or the server is at fault.
func checkDSN(d driver.Driver, dsn string) error {
	switch from := typeOf(d).PkgPath(); {
	case from == "github.com/lib/pq":
		err := closeIfOpened(d.Open(withRefusedDateStyle(dsn)))
		if err != nil && !strings.Contains(err.Error(), "ISO, MDY") { // the date style that it demands
			return err
		}
	case strings.HasPrefix(from, "github.com/jackc/pgx/") && is[driver.DriverContext](d):
		connector, err := d.(driver.DriverContext).OpenConnector(dsn)
		if err != nil {
			return err
		}
		ended, cancel := context.WithCancel(context.Background())
		cancel() // pgx notices that after it has parsed the string
		err = closeIfOpened(connector.Connect(ended))
		if err != nil && strings.EqualFold(typeOf(err).Name(), "ParseConfigError") {
			return err
		}
	case from == "github.com/mattn/go-sqlite3":
		err := closeIfOpened(d.Open(dsn))
		if _, replied := judgeReply(err); !replied { // an error of SQLite's own is about the file, which may yet appear
			return err
		}
	}
	return nil
}

func closeIfOpened(conn driver.Conn, err error) error {
	if err != nil {
		return err
	}
	return conn.Close()
}

// withRefusedDateStyle adds a date style that lib/pq refuses. lib/pq refuses it after parsing the rest of the string,
// and before dialling.
func withRefusedDateStyle(dsn string) string {
	const refused = "nodehealth-check"
	if !strings.HasPrefix(dsn, "postgres://") && !strings.HasPrefix(dsn, "postgresql://") {
		// The setting at the end overrides the host's own. The setting at the start is for a string whose last key has
		// no value, because that key would take the setting at the end as its value.
		return "datestyle=" + refused + " " + dsn + " datestyle=" + refused
	}
	address, err := url.Parse(dsn)
	if err != nil {
		return dsn
	}
	query := address.Query()
	query.Set("datestyle", refused)
	address.RawQuery = query.Encode()
	return address.String()
}

// typeOf returns the type of a value, or of what the value points to.
func typeOf(value any) reflect.Type {
	t := reflect.TypeOf(value)
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
