#!/bin/bash
perl -MIO::Socket::INET -e '
  $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:80", Listen => 5) or die $!;
  exit if fork;
  while ($client = $server->accept) { print $client `cat greeting.txt`; close $client }'
