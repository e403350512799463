#!/bin/sh
# UNIT
systemctl show -p LoadState,ActiveState,SubState,UnitFileState,Result,MainPID -- "$1.service"
