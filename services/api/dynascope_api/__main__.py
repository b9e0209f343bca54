"""`python -m dynascope_api HOST PORT` serves; `python -m dynascope_api` prints the OpenAPI file."""

import json
import sys

from dynascope_jobs.starting import loading_for_good

if __name__ == "__main__":
    with loading_for_good():
        from dynascope_api.app import create_app
        from dynascope_api.server import serve
        from dynascope_jobs.settings import load_settings

    if sys.argv[1:]:
        serve(load_settings(), sys.argv[1], int(sys.argv[2]))
    else:
        print(json.dumps(create_app(load_settings()).openapi(), indent=1, ensure_ascii=False))
