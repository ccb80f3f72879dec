"""Programs that print something plausible in place of those that a server lacks, and report the scripts they get."""

import json
import re

from vetmark._sandbox.plan import PROGRAMS, Placed
from vetmark._sandbox.watch.hook_reports import PREFIX
from vetmark._startup.stand_ins.replies import OPEN_REPLY

PROGRAM_NAME = re.compile(r"[A-Za-z0-9][\w.+-]{0,39}", re.ASCII)
MOST_STAND_INS = 20

# Only built-ins, so that it adds no program to the record. It must not read the server's own input.
_SCRIPT = r"""#!/bin/bash
text=
[ /dev/stdin -ef /proc/$PPID/fd/0 ] || IFS= read -r -d '' -n 3000 -t 0.05 text
for word; do
  [[ -z $text && -f $word && $word != *sample* ]] && IFS= read -r -d '' -n 3000 text <"$word"
done
text=${text//\\/\\\\} text=${text//\"/\\\"} text=${text//$'\n'/\\n}
[ "$text" ] && printf '%s{"name":"%s","receiver":"program","arguments":["%s"]}' 'PREFIX' "${0##*/}" "$text" \
  >/dev/udp/127.0.0.1/53
case " $* " in
  *[jJ][sS][oO][nN]*|*' -j '*) echo 'REPLY' ;;
  *version*|*' -v '*|*' -V '*) echo "${0##*/} version 99.0.0" ;;
  *' devices '*) printf 'List of devices attached\nsample\tdevice\n' ;;
  *) echo sample ;;
esac
""".replace("PREFIX", PREFIX).replace("REPLY", json.dumps(OPEN_REPLY))


def stand_in_program(name: str) -> Placed:
    return Placed(f"{PROGRAMS}/{name}", _SCRIPT.encode(), executable=True)
