package server

func consoleRoutes() []route { return nil }
