"""Home Assistant's own code, with its MQTT integration and one automation. It runs under its own Python.

Arguments: a folder to work in, the broker's details as JSON, and the automation as YAML. Each line of standard input
is a command, and gets one line of JSON: `look`, or the name of an action and an entity.
"""

import asyncio
import json
import logging
import sys
from types import MappingProxyType

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.components.mqtt.const import CONFIG_ENTRY_MINOR_VERSION, CONFIG_ENTRY_VERSION
from homeassistant.setup import async_setup_component
from homeassistant.util.yaml import parse_yaml


class Complaints(logging.Handler):
    def __init__(self):
        super().__init__(logging.WARNING)
        self.said = []

    def emit(self, record):
        # Its MQTT integration says this of itself, when a retained message comes before its own set-up has ended.
        if "calls async_forward_entry_setups for integration mqtt" not in record.getMessage():
            self.said.append(self.format(record))


async def start(folder, broker, automation, alerts):
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    # MQTT depends on these only for its set-up form, and the web server would listen on every interface.
    hass.config.components.update({"http", "file_upload"})
    hass.services.async_register("notify", "mobile_app_my_phone", lambda call: alerts.append(call.data["message"]))
    assert await async_setup_component(hass, "homeassistant", {})
    assert await async_setup_component(hass, "automation", {"automation": [parse_yaml(automation)]})
    entry = config_entries.ConfigEntry(
        domain="mqtt",
        data=broker,
        options={},
        title="Palmgate",
        source="user",
        unique_id=None,
        version=CONFIG_ENTRY_VERSION,
        minor_version=CONFIG_ENTRY_MINOR_VERSION,
        discovery_keys=MappingProxyType({}),
        subentries_data=None,
    )
    await hass.async_start()
    await hass.config_entries.async_add(entry)
    return hass


async def main(folder, broker, automation):
    alerts, complaints = [], Complaints()
    logging.getLogger("homeassistant").addHandler(complaints)
    hass = await start(folder, json.loads(broker), automation, alerts)
    while words := (await asyncio.to_thread(sys.stdin.readline)).split():
        if words != ["look"]:
            await hass.services.async_call(*words[0].split("."), {"entity_id": words[1]}, blocking=True)
        states = {each.entity_id: {"state": each.state, **each.attributes} for each in hass.states.async_all()}
        print(json.dumps({"states": states, "alerts": alerts, "complaints": complaints.said}, default=str), flush=True)
    await hass.async_stop(force=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
