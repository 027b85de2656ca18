"""Has cloud-init's own code read user data from standard input, and prints its scripts in the order that it would
run them, as JSON. No script is run, and nothing is written outside the folder that is the only argument."""

import json
import os
import sys
from unittest import mock

from cloudinit import handlers, helpers, subp, user_data, util
from cloudinit.config import cc_runcmd, schema
from cloudinit.handlers.cloud_config import CloudConfigPartHandler
from cloudinit.handlers.shell_script import ShellScriptPartHandler

folder = sys.argv[1]
paths = helpers.Paths({"cloud_dir": folder, "run_dir": folder}, mock.Mock(get_instance_id=lambda: "i-0abc"))
os.makedirs(paths.get_ipath())
os.symlink(paths.get_ipath(), paths.instance_link)

known = helpers.ContentHandlers()
parts = [CloudConfigPartHandler(paths), ShellScriptPartHandler(paths)]
for handler in parts:
    known.register(handler)
    handlers.call_begin(handler, None, "once-per-instance")
message = user_data.UserDataProcessor(paths).process(sys.stdin.buffer.read())
state = {"handlers": known, "data": None, "frequency": "once-per-instance", "excluded": []}
handlers.walk(message, handlers.walker_callback, state)
for handler in parts:
    handlers.call_end(handler, None, "once-per-instance")

config = util.read_conf(paths.get_ipath("cloud_config"))
schema.validate_cloudconfig_schema(config, schema.get_schema(), strict=True)
cc_runcmd.handle("runcmd", config, paths, mock.Mock(), [])

with mock.patch.object(subp, "subp") as run:
    subp.runparts(paths.get_ipath("scripts"))
print(json.dumps([util.load_file(call.args[0][0]) for call in run.call_args_list]))
