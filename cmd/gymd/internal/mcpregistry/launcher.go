package mcpregistry

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// A name that matches can't be taken for an option, a path or a URL, nor a version for a range or a tag.
var (
	npmName     = regexp.MustCompile(`^(@[\w.-]+/)?[A-Za-z0-9][\w.-]*$`)
	npmVersion  = regexp.MustCompile(`^\d+\.\d+\.\d+([-+][0-9A-Za-z.+-]+)?$`)
	pypiName    = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)
	pypiVersion = regexp.MustCompile(`^\d+(!\d+)?(\.\d+)*([._-]?(a|b|rc|alpha|beta|post|dev)[._-]?\d*)*$`)
	imageName   = regexp.MustCompile(`^([a-z0-9][a-z0-9.-]*(?::\d+)?/)?[a-z0-9][a-z0-9._/-]*(?::(\w[\w.-]*))?(@sha256:[0-9a-f]{64})?$`)
)

var (
	errBadName   = errors.New("its name is not valid")
	errNotPinned = errors.New("it names no exact version")
)

// launcher returns the command that runs packages of this type, and this one's name with its
// exact version. The publisher's runtime hint is ignored, since it could name any program.
func (p pkg) launcher() (runtime []string, pinned string, err error) {
	switch p.RegistryType {
	case "npm":
		return []string{"npx", "-y"}, p.Identifier + "@" + p.Version, p.check(npmName, npmVersion, "https://registry.npmjs.org")
	case "pypi":
		return []string{"uvx"}, p.Identifier + "@" + p.Version, p.check(pypiName, pypiVersion, "https://pypi.org")
	case "oci":
		pinned, err = p.image()
		return []string{"docker", "run", "-i", "--rm"}, pinned, err
	}
	return nil, "", errors.New("only npm, pypi and oci packages are supported")
}

func (p pkg) check(name, version *regexp.Regexp, index string) error {
	switch {
	case !name.MatchString(p.Identifier):
		return errBadName
	case !version.MatchString(p.Version):
		return errNotPinned
	case !slices.Contains([]string{"", index, index + "/"}, p.RegistryBaseURL):
		return errors.New("it is not on the public index, where its name may be someone else's")
	}
	return nil
}

// image returns the whole reference. Older listings have its host and its tag in fields of their own.
func (p pkg) image() (string, error) {
	image := p.Identifier
	if host := strings.Trim(strings.TrimPrefix(p.RegistryBaseURL, "https://"), "/"); host != "" && !strings.HasPrefix(image, host+"/") {
		image = host + "/" + image
	}
	if last := image[strings.LastIndex(image, "/")+1:]; !strings.Contains(last, ":") && p.Version != "" {
		image += ":" + p.Version
	}
	parts := imageName.FindStringSubmatch(image)
	if parts == nil {
		return "", errBadName
	}
	if tag, digest := parts[2], parts[3]; digest == "" && !strings.ContainsAny(tag, "0123456789") {
		return "", errNotPinned // such as latest, main or stable
	}
	return image, nil
}
