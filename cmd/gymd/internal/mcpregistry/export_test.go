package mcpregistry

// FromPage lets a fuzzer do without HTTP, whose timing it would take for new coverage.
func FromPage(body []byte) (*Results, error) {
	listings, _, err := decodePage(body)
	return &Results{listings: listings}, err
}
