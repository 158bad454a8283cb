version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  except:
    # The wire package is cardclash.v1, but the Python package `cardclash` is the SDK.
    - PACKAGE_DIRECTORY_MATCH
breaking:
  use:
    - FILE
