package actors

import (
	"cmp"
	"log/slog"

	"github.com/benbjohnson/clock"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
)

// Option is an argument of [New]. The zero value does nothing.
type Option struct {
	apply func(*settings)
}

type settings struct {
	options Options
	clock   clock.Clock
	logger  *slog.Logger
	tracers trace.TracerProvider
	meters  metric.MeterProvider
	redact  func(string) string

	postMortemDir, terminationPath string
}

// WithOptions sets the thresholds. Start from [DefaultOptions].
func WithOptions(options Options) Option {
	return Option{func(s *settings) { s.options = options }}
}

// WithClock sets the source of time. The clock of a simulation also runs the runtime's actors. Move a plain clock.Mock
// one tick at a time, because the runtime takes a longer jump for a pause of the process.
func WithClock(c clock.Clock) Option { return Option{func(s *settings) { s.clock = c }} }

// WithLogger sets where status changes are logged. The default is [slog.Default].
func WithLogger(logger *slog.Logger) Option { return Option{func(s *settings) { s.logger = logger }} }

// WithTracerProvider sets where spans go. The default is OpenTelemetry's global provider.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return Option{func(s *settings) { s.tracers = provider }}
}

// WithMeterProvider sets where metrics go. The default is OpenTelemetry's global provider.
func WithMeterProvider(provider metric.MeterProvider) Option {
	return Option{func(s *settings) { s.meters = provider }}
}

// WithRedactor adds the host's own masking to all text that is stored. It runs after the built-in
// masking of passwords and tokens, and must be safe for concurrent use.
func WithRedactor(redact func(string) string) Option {
	return Option{func(s *settings) { s.redact = redact }}
}

func newSettings(options []Option) settings {
	chosen := settings{options: DefaultOptions()}
	for _, option := range options {
		if option.apply != nil {
			option.apply(&chosen)
		}
	}
	chosen.clock = cmp.Or(chosen.clock, clock.New())
	return chosen
}

// WithPostMortem records the run in a folder, from Start to Close, so that "nodehealth postmortem" and the next run's
// report can tell how it ended. The folder is made if it is missing. A disk that is full, read-only or hung changes no
// verdict, and the report says that recording has stopped.
//
// The runtime also sends Go's crash output to the folder, in place of any earlier [runtime/debug.SetCrashOutput]. Close
// releases the crash output, unless Close is called by a deferred function during a panic.
//
// The folder is also the node's memory: if a stall comes back soon after a restart for it, the next restart waits. With
// an empty dir the option does nothing. In a simulation nothing is written, but successive runtimes with the same dir
// still share the memory.
func WithPostMortem(dir string) Option { return Option{func(s *settings) { s.postMortemDir = dir }} }

// WithTerminationMessage keeps the cause of a stall or a fatal error, as one sentence, in the file that Kubernetes
// reads when the container has ended: by default /dev/termination-log. The file is empty while nothing is wrong. With
// an empty path, and in a simulation, the option does nothing.
func WithTerminationMessage(path string) Option {
	return Option{func(s *settings) { s.terminationPath = path }}
}
