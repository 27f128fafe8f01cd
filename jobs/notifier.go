package jobs

import (
	"github.com/nats-io/nats.go"
)

// In a sealed job, workers announce questions and the data owner answers, each on a prefix and the exchange's name.
const (
	QuestionsPrefix = "hedgerow.questions."
	AnswersPrefix   = "hedgerow.answers."
)

// AssistantRole is the data owner's, in a sealed job.
const AssistantRole Role = "assistant"

// A Notifier carries empty messages between the two sides of a sealed job's exchange,
// each of which means "look in storage". Without a connection it sends and receives nothing.
type Notifier struct {
	conn         *Conn
	subject      string
	subscription *nats.Subscription
	notices      chan struct{}
}

// NewWorkerNotifier announces an exchange's questions and hears of its answers. conn may be nil.
func NewWorkerNotifier(conn *Conn, exchange string) (*Notifier, error) {
	return newNotifier(conn, QuestionsPrefix+exchange, AnswersPrefix+exchange)
}

// NewAssistantNotifier announces an exchange's answers and hears of its questions. conn may be nil.
func NewAssistantNotifier(conn *Conn, exchange string) (*Notifier, error) {
	return newNotifier(conn, AnswersPrefix+exchange, QuestionsPrefix+exchange)
}

func newNotifier(conn *Conn, publish, subscribe string) (n *Notifier, err error) {
	n = &Notifier{conn: conn, subject: publish, notices: make(chan struct{}, 1)}
	if conn != nil {
		n.subscription, err = conn.Subscribe(subscribe, func(*nats.Msg) { Signal(n.notices) })
	}
	return n, err
}

// Notify may be called concurrently. Its message may be lost.
func (n *Notifier) Notify() {
	if n.conn != nil {
		_ = n.conn.Publish(n.subject, nil)
	}
}

// Notices receives after the other side has called Notify.
func (n *Notifier) Notices() <-chan struct{} { return n.notices }

// Close stops listening.
func (n *Notifier) Close() {
	if n.subscription != nil {
		_ = n.subscription.Unsubscribe()
	}
}
