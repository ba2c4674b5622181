package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// Pull returns the root of a registry's image, with the credentials of `docker login` or `podman login`.
// A reference that has been pulled before is found without the network.
func (c Cache) Pull(ctx context.Context, reference string) (*Root, error) {
	ref, err := name.ParseReference(reference)
	if err != nil && strings.Contains(reference, "@") { // not shown, as it may be user:password@host
		return nil, errors.New("in an image's reference, @ must be followed by a whole digest; credentials come from `docker login`")
	} else if err != nil {
		return nil, fmt.Errorf("image %q is neither a path nor a reference such as python:3.13", reference)
	}
	root, err := c.named(ctx, "reference "+ref.Name(), func(string) (*Root, error) {
		login, err := authn.Resolve(ctx, authn.DefaultKeychain, ref.Context())
		if err != nil { // not shown, as it may quote them
			return nil, fmt.Errorf("the stored credentials can't be read: run `docker login %s` again", ref.Context().RegistryStr())
		}
		image, err := remoteSource(ctx, ref, login)
		if err != nil {
			return nil, withoutSecrets(err)
		}
		return c.unpack(ctx, image)
	})
	if err != nil {
		return nil, fmt.Errorf("pulling %s: %w", ref.Name(), err)
	}
	return root, nil
}

func remoteSource(ctx context.Context, ref name.Reference, login authn.Authenticator) (source, error) {
	image, err := remote.Image(ref, remote.WithContext(ctx), remote.WithAuth(login), remote.WithPlatform(platform),
		remote.WithTransport(fewRedirects{remote.DefaultTransport}))
	if err != nil {
		return source{}, err
	}
	manifest, err := image.Manifest()
	if err != nil {
		return source{}, err
	}
	if size := manifest.Config.Size; size < 0 || size > maxDocumentSize {
		return source{}, fmt.Errorf("its configuration is over %d MiB", maxDocumentSize>>20)
	}
	config, err := image.RawConfigFile()
	found := source{name: ref.String(), config: config}
	for _, layer := range manifest.Layers {
		found.layers = append(found.layers, blob{layer.Size, func() (io.ReadCloser, error) {
			stored, err := image.LayerByDigest(layer.Digest)
			if err != nil {
				return nil, withoutSecrets(err)
			}
			body, err := stored.Compressed()
			return body, withoutSecrets(err)
		}})
	}
	return found, err
}

// fewRedirects ends a loop of redirects, which the library would follow forever.
type fewRedirects struct{ http.RoundTripper }

func (f fewRedirects) RoundTrip(req *http.Request) (*http.Response, error) {
	const limit = 10
	redirects := 0
	for earlier := req; earlier.Response != nil; earlier = earlier.Response.Request {
		if redirects++; redirects > limit {
			return nil, fmt.Errorf("stopped after %d redirects", limit)
		}
	}
	return f.RoundTripper.RoundTrip(req)
}

// quotedOrLater matches where the library's errors put URLs and replies: in quotes, and after the first line.
var quotedOrLater = regexp.MustCompile(`(?s) ?"(?:[^"\\]|\\.)*"|:?\n.*`)

// withoutSecrets drops from a request's error the URL, which may be signed, and the
// registry's own words, which may repeat a password or a token.
func withoutSecrets(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	refusal, ok := errors.AsType[*transport.Error](err)
	if !ok {
		return errors.New(quotedOrLater.ReplaceAllString(err.Error(), ""))
	}
	advice := map[int]string{
		http.StatusUnauthorized: ": check the image's name, and log in with `docker login`",
		http.StatusForbidden:    ": check the image's name, and log in with `docker login`",
		http.StatusNotFound:     ": check the image's name and tag",
	}[refusal.StatusCode]
	return fmt.Errorf("the registry answered %d %s%s", refusal.StatusCode, http.StatusText(refusal.StatusCode), advice)
}
