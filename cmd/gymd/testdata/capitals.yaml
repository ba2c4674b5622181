name: capitals
tasks: capitals.csv
reward: {match: exact}
