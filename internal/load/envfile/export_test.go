package envfile

// Parse starts nothing, so it is safe to fuzz.
func Parse(path string, data []byte, lookup func(string) (string, bool)) (any, error) {
	return new(parser).parse(path, data, lookup)
}
