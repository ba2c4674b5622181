package server_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envs/catch"
	"github.com/gymd-dev/gymd/envs/echo"
	"github.com/gymd-dev/gymd/server"
)

// A Server fits under any prefix of a service that you already have.
func ExampleNew() {
	gym, err := server.New(server.Config{MaxSessions: 500}, echo.Kind, catch.Kind)
	if err != nil {
		log.Fatal(err)
	}
	defer gym.Close() // http.Server.Shutdown doesn't close WebSockets
	mux := http.NewServeMux()
	mux.Handle("/gym/", http.StripPrefix("/gym", gym))
	service := httptest.NewServer(mux)
	defer service.Close()

	res, err := service.Client().Get(service.URL + "/gym/list_environments")
	if err != nil {
		log.Fatal(err)
	}
	defer res.Body.Close()
	names, err := io.ReadAll(res.Body)
	fmt.Println(string(names), err)
	// Output: ["echo","catch"] <nil>
}

// In production mode the trainers' routes don't exist, even for a caller with the token.
func ExampleConfig() {
	gym, err := server.New(server.Config{Mode: envcore.Production, AgentToken: "a-long-random-secret"}, echo.Kind)
	if err != nil {
		log.Fatal(err)
	}
	defer gym.Close()

	for _, path := range []string{"/health", "/state"} {
		req, res := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
		req.Header.Set("Authorization", "Bearer a-long-random-secret")
		gym.ServeHTTP(res, req)
		fmt.Println(path, res.Code)
	}
	// Output:
	// /health 200
	// /state 404
}
