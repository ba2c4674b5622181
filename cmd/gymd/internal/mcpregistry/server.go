// Package mcpregistry searches an MCP registry, and turns what it finds into the
// mcp_servers entries of an environment file. Anyone can publish to a registry, so none
// of its text is trusted.
package mcpregistry

// A listing is a server with the registry's own facts about it. These types are the parts
// of the registry's API, version 0.1, that an entry needs.
type listing struct {
	Server server `json:"server"`
	Meta   struct {
		Official struct {
			Status   string `json:"status"`
			IsLatest *bool  `json:"isLatest"`
		} `json:"io.modelcontextprotocol.registry/official"`
	} `json:"_meta"`
}

type server struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Version     string `json:"version"`
	Repository  struct {
		URL string `json:"url"`
	} `json:"repository"`
	Packages []pkg       `json:"packages"`
	Remotes  []transport `json:"remotes"`
}

type pkg struct {
	RegistryType     string    `json:"registryType"`
	RegistryBaseURL  string    `json:"registryBaseUrl"`
	Identifier       string    `json:"identifier"`
	Version          string    `json:"version"`
	Transport        transport `json:"transport"`
	RuntimeArguments []input   `json:"runtimeArguments"`
	PackageArguments []input   `json:"packageArguments"`
	Environment      []input   `json:"environmentVariables"`
}

type transport struct {
	Type      string           `json:"type"`
	URL       string           `json:"url"`
	Headers   []input          `json:"headers"`
	Variables map[string]input `json:"variables"`
}

// An input is an argument, a header, an environment variable, or a {placeholder} in one.
type input struct {
	Type        string           `json:"type"` // of an argument: named or positional
	Name        string           `json:"name"`
	ValueHint   string           `json:"valueHint"`
	Description string           `json:"description"`
	Value       string           `json:"value"`
	Default     string           `json:"default"`
	Format      string           `json:"format"` // string, number, boolean or filepath
	Placeholder string           `json:"placeholder"`
	Choices     []string         `json:"choices"`
	IsRequired  bool             `json:"isRequired"`
	IsSecret    bool             `json:"isSecret"`
	Variables   map[string]input `json:"variables"`
}
