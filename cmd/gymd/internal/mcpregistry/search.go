package mcpregistry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gymd-dev/gymd/internal/cmdline/terminal"
	"github.com/gymd-dev/gymd/internal/cmdline/version"
)

// Official is the base URL of the Model Context Protocol's own registry.
const Official = "https://registry.modelcontextprotocol.io"

// maxLimit is the most servers that one search returns.
const maxLimit = 1000

const (
	maxPageLen   = 100 // the official registry refuses more
	maxPages     = 100
	maxPageBytes = 8 << 20
	maxBytes     = 64 << 20
)

// Results are the servers that a search found.
type Results struct {
	listings []listing
	// More reports that the search stopped at its limit, before the end of the registry's list.
	More bool
}

// Len returns the number of servers.
func (r *Results) Len() int { return len(r.listings) }

// Search returns the latest version of up to limit servers whose name contains term.
func Search(ctx context.Context, registry, term string, limit int) (*Results, error) {
	base, err := url.Parse(registry)
	switch {
	case err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Host == "":
		return nil, errors.New("the registry must be an http or https URL")
	case strings.TrimSpace(term) == "":
		return nil, errors.New("the term is empty")
	case limit < 1 || limit > maxLimit:
		return nil, fmt.Errorf("the limit must be from 1 to %d", maxLimit)
	}
	endpoint, query := base.JoinPath("v0.1", "servers"), base.Query()
	query.Set("search", strings.TrimSpace(term))
	query.Set("version", "latest")
	query.Set("limit", strconv.Itoa(min(limit+1, maxPageLen))) // one more shows whether there are more

	results, names, cursors, size := &Results{}, map[string]bool{}, map[string]bool{}, 0
	for len(cursors) < maxPages && size < maxBytes {
		endpoint.RawQuery = query.Encode()
		body, err := get(ctx, endpoint)
		listings, cursor, decodeErr := decodePage(body)
		if err := cmp.Or(err, decodeErr); err != nil {
			return nil, fmt.Errorf("the registry at %s: %w", base.Host, err)
		}
		for _, l := range listings {
			if !l.current() || names[l.Server.Name] {
				continue
			}
			if results.More = results.Len() == limit; results.More {
				return results, nil
			}
			names[l.Server.Name] = true
			results.listings = append(results.listings, l)
		}
		if cursor == "" {
			return results, nil
		} else if cursors[cursor] {
			return nil, fmt.Errorf("the registry at %s gave the same page twice", base.Host)
		}
		cursors[cursor], size = true, size+len(body)
		query.Set("cursor", cursor)
	}
	return nil, fmt.Errorf("the registry at %s has not ended its list after %d pages: use a longer term", base.Host, len(cursors))
}

// current is for a registry that ignores the version in a query, or lists what it has taken down.
func (l *listing) current() bool {
	facts := l.Meta.Official
	return facts.Status != "deleted" && (facts.IsLatest == nil || *facts.IsLatest)
}

// get keeps the URL out of its errors, since a private registry's may hold a secret.
func get(ctx context.Context, endpoint *url.URL) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint.String(), nil)
	if err != nil {
		return nil, errors.New("its URL is not valid")
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "gymd/"+version.String())
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxPageBytes+1))
	switch {
	case resp.StatusCode != http.StatusOK:
		return nil, refusal(resp.StatusCode, body)
	case len(body) > maxPageBytes:
		return nil, fmt.Errorf("a page is larger than %d MiB", maxPageBytes>>20)
	}
	return body, err
}

func refusal(status int, body []byte) error {
	var reason struct{ Error, Detail string } // the API's field, and the official registry's
	_ = json.Unmarshal(body, &reason)         // the status will do without it
	text := fmt.Sprintf("%d %s: %.300s", status, http.StatusText(status), cmp.Or(reason.Error, reason.Detail))
	return errors.New(terminal.Line(strings.TrimSuffix(text, ": ")))
}

func decodePage(body []byte) (listings []listing, cursor string, err error) {
	var page struct {
		Servers  []listing `json:"servers"`
		Metadata struct {
			NextCursor string `json:"nextCursor"`
		} `json:"metadata"`
	}
	const wrong = "its reply is not a list of servers as version 0.1 of the API has it"
	if err := json.Unmarshal(body, &page); err != nil {
		return nil, "", fmt.Errorf("%s: %.200s", wrong, terminal.Line(err.Error()))
	} else if page.Servers == nil {
		return nil, "", errors.New(wrong)
	}
	if slices.ContainsFunc(page.Servers, func(l listing) bool { return l.Server.Name == "" }) {
		return nil, "", errors.New(wrong + ": a server has no name")
	}
	return page.Servers, page.Metadata.NextCursor, nil
}
