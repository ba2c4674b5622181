package server

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/server/internal/console"
	"github.com/gymd-dev/gymd/server/internal/httpx"
	"github.com/gymd-dev/gymd/server/internal/session"
)

type route struct {
	path    string
	methods []string
	role    session.Role // the least that may use it
	summary string
	serve   func(session.Caller, http.ResponseWriter, *http.Request)
}

func (rt route) inProduction() bool { return rt.role == session.Agent || rt.path == "/health" }

// routes is all that the server answers. /openapi.json is made from it.
func (s *Server) routes() []route {
	get, post := []string{http.MethodGet}, []string{http.MethodPost}
	streamable := []string{http.MethodPost, http.MethodGet, http.MethodDelete}
	return []route{
		{"/health", []string{http.MethodGet, http.MethodHead}, session.Anyone, "Say whether the server takes requests.", s.serveHealth},
		{"/mcp", streamable, session.Agent, "Speak standard MCP, or OpenEnv's dialect of it.", s.agents.Serve},
		{"/mcp/sse", streamable[:2], session.Agent, "Speak standard MCP over the SSE transport.", s.agents.Serve},
		{"/mcp/{handle}", streamable, session.Agent, "Speak standard MCP to one episode. This is its agent_url.", s.agents.Serve},
		{"/ws", get, session.Trainer, "Open a WebSocket with a session of its own.", s.trainers.ServeSocket},
		{"/reset", post, session.Trainer, "Start an episode, in a new session unless one is named.", s.trainers.ServeReset},
		{"/step", post, session.Trainer, "Take an action.", s.trainers.ServeStep},
		{"/state", get, session.Trainer, "Read the state.", s.trainers.ServeState},
		{"/sessions/{id}", []string{http.MethodDelete}, session.Trainer, "End a session.", s.trainers.ServeEndSession},
		{"/schema", get, session.Trainer, "Get the JSON Schemas of actions, observations and the state.", serveSchema},
		{"/metadata", get, session.Trainer, "Describe the environment.", serveMetadata},
		{"/list_environments", get, session.Trainer, "List the environments of this server.", s.trainers.ServeEnvironments},
		{"/splits", get, session.Trainer, "List the splits of the tasks.", s.trainers.ServeSplits},
		{"/tasks", post, session.Trainer, "List the tasks of a split.", s.trainers.ServeTasks},
		{"/num_tasks", post, session.Trainer, "Count the tasks of a split.", s.trainers.ServeTaskCount},
		{"/task", post, session.Trainer, "Get the task at an index.", s.trainers.ServeTask},
		{"/task_range", post, session.Trainer, "List the tasks from start up to stop.", s.trainers.ServeTaskRange},
		{"/metrics", get, session.Trainer, "Get the metrics, in the format of Prometheus.", s.serveMetrics},
		{"/openapi.json", get, session.Trainer, "Describe these routes.", s.serveOpenAPI},
		{"/sessions", get, session.Trainer, "Count the open sessions, and list a page of them.", s.trainers.ServeSessions},
		{"/episodes", get, session.Trainer, "List stored episodes, newest first.", s.trainers.ServeEpisodes},
		{"/episodes/overview", get, session.Trainer, "Sum up the stored episodes that pass a filter, and list a sorted page of them.", s.trainers.ServeOverview},
		{"/episodes/tasks", get, session.Trainer, "Group stored episodes by task or seed.", s.trainers.ServeGroups},
		{"/episodes/{id}", get, session.Trainer, "Get a stored episode, with a page of its entries.", s.trainers.ServeEpisode},
		{"/episodes/{id}/fork", post, session.Trainer, "Open a session that goes on from a step of a stored episode.", s.trainers.ServeEpisodeFork},
		{"/web", get, session.Anyone, "Open the web console.", s.serveConsole},
		{"/web/{file...}", get, session.Anyone, "Get a file of the web console.", s.serveConsole},
	}
}

// isRoute reports whether a route's path begins with /name, which then can't name an environment.
func isRoute(name string) bool {
	return slices.ContainsFunc(new(Server).routes(), func(rt route) bool { return strings.HasPrefix(rt.path+"/", "/"+name+"/") })
}

func (s *Server) mount(prefix string, env *session.Env) {
	for _, rt := range s.routes() {
		serve := func(w http.ResponseWriter, r *http.Request) {
			switch who := s.identify(r); {
			case !rt.inProduction() && s.config.Mode == envcore.Production:
				s.notFound(w, r)
			case who < rt.role:
				refuseCaller(w, r, who)
			case !slices.Contains(rt.methods, r.Method):
				allowed := strings.Join(rt.methods, ", ")
				w.Header().Set("Allow", allowed)
				httpx.WriteDetail(w, http.StatusMethodNotAllowed, fmt.Sprintf("%s takes %s", rt.path, allowed))
			default:
				if owner := s.peers.OwnerOfRequest(r); owner != nil && rt.role != session.Anyone {
					owner.Forward(w, r, nil, nil)
				} else {
					rt.serve(session.Caller{Env: env, Role: who, Header: s.passedHeaders(r)}, w, r)
				}
			}
		}
		s.mux.HandleFunc(prefix+rt.path, serve)
		if rt.role == session.Agent { // many MCP clients are set up with /mcp/, and not all follow a redirect
			s.mux.HandleFunc(prefix+rt.path+"/{$}", serve)
		}
	}
}

func (s *Server) notFound(w http.ResponseWriter, r *http.Request) {
	switch who := s.identify(r); {
	case who == session.Anyone:
		refuseCaller(w, r, who)
	case s.config.Mode == envcore.Production:
		httpx.WriteDetail(w, http.StatusNotFound, "this server is in production mode, which serves only /mcp and /health")
	default:
		httpx.WriteDetail(w, http.StatusNotFound, "no such route; /openapi.json lists the routes of this server, which is in simulation mode")
	}
}

func (s *Server) serveMetrics(_ session.Caller, w http.ResponseWriter, r *http.Request) {
	httpx.SetWriteDeadline(w, httpx.Timeout)
	s.metrics.ForTrainers.ServeHTTP(w, r)
}

func (s *Server) serveConsole(c session.Caller, w http.ResponseWriter, r *http.Request) {
	if !console.Serve(w, r, c.Env.Spec.Name) {
		s.notFound(w, r)
	}
}
