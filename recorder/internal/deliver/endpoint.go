package deliver

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/acrec/acrec/projections/render"
)

const (
	requestTimeout = 10 * time.Second
	// maxAnswer bounds what is read of an answer.
	maxAnswer = 64 << 10
	// maxRetryAfter keeps one wrong header from silencing a recording of weeks.
	maxRetryAfter = time.Hour
	// shortestSecret is the length from which a part of a URL may be a token.
	shortestSecret = 6
)

// An endpoint is a URL to post to. All but its scheme and host is secret.
type endpoint struct {
	url    *url.URL
	header http.Header
	client *http.Client
	// secrets are masked in what the receiver says, since an error page may quote the request.
	secrets []string
}

// newEndpoint takes a URL, or @FILE. Its errors do not quote the URL.
func newEndpoint(address, contentType, version string) (*endpoint, error) {
	if path, inFile := strings.CutPrefix(address, "@"); inFile {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read the file that holds the URL: %w", errors.Unwrap(err))
		}
		address = strings.TrimSpace(string(data))
	}
	u, err := url.Parse(address)
	isHTTP := err == nil && (u.Scheme == "http" || u.Scheme == "https")
	if !isHTTP || u.Hostname() == "" {
		return nil, errors.New("give a URL that starts with https:// or http://, or @FILE for a file that holds one")
	}
	password, _ := u.User.Password()
	parts := strings.Join([]string{u.RequestURI(), u.Path, u.User.Username(), password}, "/")
	return &endpoint{
		url:     u,
		header:  http.Header{"Content-Type": {contentType}, "User-Agent": {"acrec/" + version}},
		secrets: strings.FieldsFunc(parts, func(r rune) bool { return strings.ContainsRune("/?&=", r) }),
		client: &http.Client{
			Timeout:       requestTimeout,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

func (e *endpoint) String() string { return e.url.Scheme + "://" + e.quote(e.url.Host) }

// An answer is a receiver's response.
type answer struct {
	status int
	header http.Header
	body   []byte
}

func (a answer) ok() bool { return a.status/100 == 2 }

func (e *endpoint) request(ctx context.Context, body []byte) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url.String(), bytes.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	request.Header = e.header.Clone()
	response, err := e.client.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswer)) // the status says whether it was taken
	return answer{response.StatusCode, response.Header, data}, nil
}

// unanswered is the outcome of a request that failed with err.
func (e *endpoint) unanswered(err error) outcome {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return outcome{err: errors.New(e.quote(err.Error())), transient: !untrusted}
}

// refused is the outcome of an answer that is not ok. The receiver gave the reason.
func (e *endpoint) refused(a answer, reason string) outcome {
	text := strings.TrimSpace(fmt.Sprintf("it answered %d %s", a.status, http.StatusText(a.status)))
	switch {
	case a.status/100 == 3:
		text += ", and acrec follows no redirect"
	case reason != "":
		text += " (" + e.quote(reason) + ")"
	}
	result := outcome{err: errors.New(text), retryAfter: retryAfter(a.header, time.Now())}
	switch a.status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		result.transient = true
	}
	return result
}

// quote makes a receiver's words fit to print.
func (e *endpoint) quote(text string) string {
	for _, secret := range e.secrets {
		if len(secret) >= shortestSecret {
			text = strings.ReplaceAll(text, secret, "[masked]")
		}
	}
	return render.Shorten(strings.Join(strings.Fields(text), " "), 200)
}

// retryAfter reads the header, which holds seconds or a date.
func retryAfter(header http.Header, now time.Time) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	}
	date, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	if theirs, err := http.ParseTime(header.Get("Date")); err == nil {
		now = theirs // their clock may differ from ours
	}
	return min(max(date.Sub(now), 0), maxRetryAfter)
}
