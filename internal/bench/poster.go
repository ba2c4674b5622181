package bench

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"
)

// A poster is one worker's keep-alive connection to /mcp. It writes its requests
// itself, because an http.Client takes more CPU for a call than a server does.
type poster struct {
	run     *run
	conn    net.Conn // nil until a call needs it
	reader  *bufio.Reader
	request *request
	checker checker
	reply   bytes.Buffer
}

func (r *run) newPoster(worker int) (*poster, error) {
	action, err := parseObject("the action", []byte(r.Action))
	if err != nil || action["tool_name"] == nil {
		return nil, errors.New("this scenario needs an action with a tool_name")
	}
	arguments := cmp.Or(string(action["arguments"]), "{}")
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":"%s","method":"tools/call","params":{"name":%s,"arguments":%s}}`,
		Placeholder, action["tool_name"], arguments)
	head := fmt.Sprintf("POST %s HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n",
		r.target.mcp.RequestURI(), r.target.mcp.Host, sentLength(body))

	p := &poster{run: r, request: newRequest(head+body, worker)}
	p.checker.inspect = func(reply, message []byte) error {
		result, err := inspectResponse(reply, message)
		if err == nil && strings.Contains(arguments, Placeholder) {
			return inspectEcho(result, message)
		}
		return err
	}
	return p, nil
}

func (p *poster) call() error {
	reply, err := p.exchange(p.request.next())
	if err == nil {
		err = p.checker.check(reply, p.request.message)
	}
	if err != nil {
		return fmt.Errorf("tools/call: %w", err)
	}
	return nil
}

// exchange sends a request and returns the response's body, which is valid until the next call.
func (p *poster) exchange(request []byte) ([]byte, error) {
	if p.conn == nil {
		if err := p.connect(); err != nil {
			return nil, fmt.Errorf("connecting to %s: %w", p.run.target.mcp.Redacted(), err)
		}
	}
	if err := p.conn.SetDeadline(time.Now().Add(p.run.Timeout)); err != nil {
		return nil, err
	}
	if _, err := p.conn.Write(request); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(p.reader, nil)
	if err != nil {
		return nil, fmt.Errorf("no reply: %w", err)
	}
	defer response.Body.Close()
	p.reply.Reset()
	if _, err := p.reply.ReadFrom(response.Body); err != nil {
		return nil, err
	}
	if response.Close {
		p.close()
	}
	if response.StatusCode != http.StatusOK {
		return nil, wrongReply(fmt.Errorf("status %s", response.Status), p.reply.Bytes())
	}
	return p.reply.Bytes(), nil
}

func (p *poster) connect() error {
	u := p.run.target.mcp
	dialer := &net.Dialer{Timeout: p.run.Timeout}
	dial := dialer.DialContext
	if u.Scheme == "https" {
		dial = (&tls.Dialer{NetDialer: dialer}).DialContext
	}
	// A call that has begun is finished, even if the run has ended.
	conn, err := dial(context.Background(), "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), u.Scheme)))
	if err != nil {
		return err
	}
	p.conn, p.reader = conn, bufio.NewReader(conn)
	return nil
}

func (p *poster) close() {
	if p.conn != nil {
		_ = p.conn.Close() // nothing is left to send
		p.conn = nil
	}
}
