#!/bin/sh
# ROLE PATH
remove_pid_file "$1" "$2" || fail "$2 was left alone: it is in use, or cannot be moved"
