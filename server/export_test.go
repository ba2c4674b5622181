package server

// RoutePaths lets the boundary test notice a route that it has no row for.
func RoutePaths() (paths []string) {
	for _, rt := range new(Server).routes() {
		paths = append(paths, rt.path)
	}
	return paths
}
