package probe

import "context"

// Question uses a connection, and returns soon after its context ends. With an error the connection is closed.
type Question func(context.Context, Conn) error

// Ask puts a question on the kept connection. With none, it dials.
func (p *Prober) Ask(ctx context.Context, dial Dial, question Question) error {
	if kept := p.take(); kept != nil {
		dial = func(context.Context) (Conn, error) { return kept, nil }
	}
	return p.ask(ctx, dial, question)
}

// AskAfresh puts a question on a new connection. If that returns nil, the new one is kept in place of the old.
func (p *Prober) AskAfresh(ctx context.Context, dial Dial, question Question) error {
	return p.ask(ctx, dial, func(ctx context.Context, conn Conn) error {
		if err := question(ctx, conn); err != nil {
			return err
		}
		if old := p.take(); old != nil {
			old.Close()
		}
		return nil
	})
}

func (p *Prober) ask(ctx context.Context, dial Dial, question Question) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.open, cancel)()
	return p.attempt(ctx, dial, question)
}
