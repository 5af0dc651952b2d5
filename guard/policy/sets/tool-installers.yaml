about: The package managers that install beside their own interpreter.
exec: ["@js-managers", corepack, pip, __pip-runner__, uv, gem, bundle, bundler]
