#!/bin/bash
sed -i '/^\[server\]/,/^$/ { s/^port = .*/port = 8443/; s/^tls = .*/tls = on/ }' /app/service.ini
