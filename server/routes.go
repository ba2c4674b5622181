package server

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
)

type route struct {
	path     string
	methods  []string
	audience audience
	summary  string
	serve    func(caller, http.ResponseWriter, *http.Request)
}

func (rt route) inProduction() bool { return rt.audience == agents || rt.path == "/health" }

// routes is all that the server answers. /openapi.json is made from it.
func routes() []route {
	get, post := []string{http.MethodGet}, []string{http.MethodPost}
	streamable := []string{http.MethodPost, http.MethodGet, http.MethodDelete}
	return []route{
		{"/health", []string{http.MethodGet, http.MethodHead}, anyone, "Say whether the server takes requests.", caller.serveHealth},
		{"/mcp", streamable, agents, "Speak standard MCP, or OpenEnv's dialect of it.", caller.serveMCP},
		{"/mcp/sse", streamable[:2], agents, "Speak standard MCP over the SSE transport.", caller.serveMCPEvents},
		{"/mcp/{handle}", streamable, agents, "Speak standard MCP to one episode. This is its agent_url.", caller.serveHandle},
		{"/ws", get, trainers, "Open a WebSocket with a session of its own.", caller.serveTrainerSocket},
		{"/reset", post, trainers, "Start an episode, in a new session unless one is named.", caller.serveReset},
		{"/step", post, trainers, "Take an action.", caller.serveStep},
		{"/state", get, trainers, "Read the state.", caller.serveState},
		{"/sessions/{id}", []string{http.MethodDelete}, trainers, "End a session.", caller.serveEndSession},
		{"/schema", get, trainers, "Get the JSON Schemas of actions, observations and the state.", caller.serveSchema},
		{"/metadata", get, trainers, "Describe the environment.", caller.serveMetadata},
		{"/list_environments", get, trainers, "List the environments of this server.", caller.serveEnvironments},
		{"/splits", get, trainers, "List the splits of the tasks.", caller.serveSplits},
		{"/tasks", post, trainers, "List the tasks of a split.", caller.serveTasks},
		{"/num_tasks", post, trainers, "Count the tasks of a split.", caller.serveTaskCount},
		{"/task", post, trainers, "Get the task at an index.", caller.serveTask},
		{"/task_range", post, trainers, "List the tasks from start up to stop.", caller.serveTaskRange},
		{"/metrics", get, trainers, "Get the metrics, in the format of Prometheus.", caller.serveMetrics},
		{"/openapi.json", get, trainers, "Describe these routes.", caller.serveOpenAPI},
		{"/sessions", get, trainers, "Count the open sessions, and list a page of them.", caller.serveSessions},
		{"/episodes", get, trainers, "List stored episodes, newest first.", caller.serveEpisodes},
		{"/episodes/{id}", get, trainers, "Get a stored episode, with a page of its entries.", caller.serveEpisode},
		{"/episodes/{id}/fork", post, trainers, "Open a session that goes on from a step of a stored episode.", caller.serveEpisodeFork},
		{"/web", get, anyone, "Open the web console.", caller.serveConsole},
		{"/web/{file...}", get, anyone, "Get a file of the web console.", caller.serveConsole},
	}
}

// reservedSegments can't name an environment.
var reservedSegments = []string{
	"health", "mcp", "ws", "reset", "step", "state", "sessions", "schema", "metadata", "web", "metrics", "episodes",
	"list_environments", "splits", "tasks", "num_tasks", "task", "task_range",
}

func (env *environment) mount(prefix string) {
	for _, rt := range routes() {
		env.mux.HandleFunc(prefix+rt.path, func(w http.ResponseWriter, r *http.Request) {
			switch who := env.identify(r); {
			case !rt.inProduction() && env.config.Mode == envcore.Production:
				env.notFound(w, r)
			case who < rt.audience:
				refuseCaller(w, r, who)
			case !slices.Contains(rt.methods, r.Method):
				allowed := strings.Join(rt.methods, ", ")
				w.Header().Set("Allow", allowed)
				writeDetail(w, http.StatusMethodNotAllowed, fmt.Sprintf("%s takes %s", rt.path, allowed))
			default:
				if owner := env.peers.ownerOfRequest(r); owner != nil && rt.audience != anyone {
					owner.forward(w, r, r.Body, nil)
				} else {
					rt.serve(caller{env, who, env.passedHeaders(r)}, w, r)
				}
			}
		})
	}
}

func (s *Server) notFound(w http.ResponseWriter, r *http.Request) {
	switch who := s.identify(r); {
	case who == anyone:
		refuseCaller(w, r, who)
	case s.config.Mode == envcore.Production:
		writeDetail(w, http.StatusNotFound, "this server is in production mode, which serves only /mcp and /health")
	default:
		writeDetail(w, http.StatusNotFound, "no such route; /openapi.json lists the routes of this server, which is in simulation mode")
	}
}
