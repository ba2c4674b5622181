package server

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
)

// An audience is who a route is for. Production mode serves no trainer's route.
type audience uint8

const (
	anyone audience = iota
	agents
	trainers
)

type route struct {
	path     string
	methods  []string
	audience audience
	summary  string
	serve    func(*environment, http.ResponseWriter, *http.Request)
}

// routes is all that the server answers. /openapi.json is made from it.
func routes() []route {
	get, post := []string{http.MethodGet}, []string{http.MethodPost}
	return []route{
		{"/health", get, anyone, "Say whether the server takes requests.", (*environment).serveHealth},
		{"/mcp", []string{http.MethodPost, http.MethodGet}, agents, "List and call tools, by POST or over a WebSocket.", (*environment).serveMCP},
		{"/ws", get, trainers, "Open a WebSocket with a session of its own.", (*environment).serveTrainerSocket},
		{"/reset", post, trainers, "Start an episode, in a new session unless one is named.", (*environment).serveReset},
		{"/step", post, trainers, "Take an action.", (*environment).serveStep},
		{"/state", get, trainers, "Read the state.", (*environment).serveState},
		{"/sessions/{id}", []string{http.MethodDelete}, trainers, "End a session.", (*environment).serveEndSession},
		{"/schema", get, trainers, "Get the JSON Schemas of actions, observations and the state.", (*environment).serveSchema},
		{"/metadata", get, trainers, "Describe the environment.", (*environment).serveMetadata},
		{"/openapi.json", get, trainers, "Describe these routes.", (*environment).serveOpenAPI},
	}
}

// reservedSegments can't name an environment. Some are held for later routes.
var reservedSegments = []string{
	"health", "mcp", "ws", "reset", "step", "state", "sessions", "schema", "metadata", "web", "metrics", "list_environments",
}

func (env *environment) mount(prefix string) {
	for _, rt := range routes() {
		env.mux.HandleFunc(prefix+rt.path, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case rt.audience == trainers && env.config.Mode == envcore.Production:
				env.notFound(w, r)
			case !slices.Contains(rt.methods, r.Method) && (r.Method != http.MethodHead || rt.audience != anyone):
				allowed := strings.Join(rt.methods, ", ")
				w.Header().Set("Allow", allowed)
				writeDetail(w, http.StatusMethodNotAllowed, fmt.Sprintf("%s takes %s", rt.path, allowed))
			default:
				rt.serve(env, w, r)
			}
		})
	}
}

func (s *Server) notFound(w http.ResponseWriter, _ *http.Request) {
	detail := "no such route; /openapi.json lists the routes of this server, which is in simulation mode"
	if s.config.Mode == envcore.Production {
		detail = "this server is in production mode, which serves only /mcp and /health"
	}
	writeDetail(w, http.StatusNotFound, detail)
}
