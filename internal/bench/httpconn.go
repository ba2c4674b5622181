package bench

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"
)

// An httpConn is one worker's keep-alive connection to /mcp. It writes its requests
// itself, because an http.Client takes more CPU for a call than a server does.
type httpConn struct {
	run    *run
	conn   net.Conn // nil until a request needs it
	reader *bufio.Reader
	body   bytes.Buffer
	header http.Header // of the last response
}

// format returns the text of a request. Its length allows for the messages in a body with placeholders.
func (c *httpConn) format(method string, header http.Header, body string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n",
		method, c.run.mcp.RequestURI(), c.run.mcp.Host, sentLength(body))
	_ = c.run.credentials().Write(&text) // a Builder never fails
	_ = header.Write(&text)
	return text.String() + "\r\n" + body
}

// exchange sends a request whose response must have one of the statuses.
// It returns the body, which is valid until the next call.
func (c *httpConn) exchange(request []byte, statuses ...int) (body []byte, err error) {
	defer func() {
		if err != nil { // a late response must not pass for the next request's
			c.close()
		}
	}()
	if c.conn == nil {
		if err := c.connect(); err != nil {
			return nil, fmt.Errorf("connecting to %s: %w", c.run.mcp.Redacted(), err)
		}
	}
	if err := c.conn.SetDeadline(time.Now().Add(c.run.Timeout)); err != nil {
		return nil, err
	}
	if _, err := c.conn.Write(request); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return nil, fmt.Errorf("no reply: %w", err)
	}
	defer response.Body.Close()
	c.header = response.Header
	c.body.Reset()
	if _, err := c.body.ReadFrom(response.Body); err != nil {
		return nil, err
	}
	if response.Close {
		c.close()
	}
	if !slices.Contains(statuses, response.StatusCode) {
		return nil, wrongReply(fmt.Errorf("status %s", response.Status), c.body.Bytes())
	}
	return c.body.Bytes(), nil
}

func (c *httpConn) connect() error {
	u := c.run.mcp
	dialer := &net.Dialer{Timeout: c.run.Timeout}
	dial := dialer.DialContext
	if u.Scheme == "https" {
		dial = (&tls.Dialer{NetDialer: dialer}).DialContext
	}
	// A call that has begun is finished, even if the run has ended.
	conn, err := dial(context.Background(), "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), u.Scheme)))
	if err != nil {
		return err
	}
	c.conn, c.reader = conn, bufio.NewReader(conn)
	return nil
}

func (c *httpConn) close() {
	if c.conn != nil {
		_ = c.conn.Close() // nothing is left to send
		c.conn = nil
	}
}

func fitsHeader(value string) bool {
	return !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' })
}
