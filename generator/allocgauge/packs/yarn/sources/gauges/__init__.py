"""The facts in PromQL, from the gauges that the ResourceManager and the NodeManagers publish."""
