"""toulbar2 on one UAI file, in a process of its own: python toulbar2_peer.py MODEL.uai SECONDS

It takes the evidence from MODEL.uai.evid. The last line of the output is JSON: the labels, if it found any,
and the seconds that it took once the file was read.
"""

import json
import sys
import time

import pytoulbar2

if __name__ == "__main__":
    network = pytoulbar2.CFN(resolution=7)
    network.Read(sys.argv[1])
    began = time.perf_counter()
    solution = network.Solve(timeLimit=int(sys.argv[2]))
    seconds = time.perf_counter() - began
    print("\n" + json.dumps({"labels": solution and list(solution[0]), "seconds": seconds}))
