// The four programs of the `command` provider, for SkyPilot. Arguments after `acquire` go to `sky launch`.
// Unverified: written against the source of SkyPilot 0.14.1, and never run against a cloud.
import { execFileSync } from 'node:child_process';

const { SEATRIAL_NAME: name, SEATRIAL_TTL_MINUTES: minutes } = process.env;
const [role, ...launchArgs] = process.argv.slice(2);

const sky = (...args) => execFileSync('sky', args, { stdio: ['ignore', process.stderr, process.stderr] });

function skyJson(...args) {
  const output = execFileSync('sky', [...args, '--output', 'json'], { encoding: 'utf8' });
  // Progress lines may come before the JSON.
  return JSON.parse(output.slice(output.search(/^\[/m)));
}

// Without `--wait-for none`, an open ssh connection would hold off the deadline for ever.
const deadline = ['--idle-minutes-to-autostop', minutes, '--down', '--wait-for', 'none'];

const roles = {
  // No task and no setup: SkyPilot arms the deadline only after those.
  acquire: () => sky('launch', '--cluster', name, ...launchArgs, ...deadline, '--detach-run', '--yes'),

  // Setting it again restarts the timer.
  renew: () => sky('autostop', name, '--idle-minutes', minutes, '--down', '--wait-for', 'none', '--yes'),

  // SkyPilot writes an ssh config entry under each cluster's name, so the name is the address.
  list() {
    const machines = skyJson('status', '--refresh').map((cluster) => ({
      name: cluster.name,
      address: cluster.status === 'UP' ? cluster.name : null,
    }));
    console.log(JSON.stringify(machines));
  },

  // A launch goes on in SkyPilot's API server after its command has been killed.
  release() {
    const requests = skyJson('api', 'status', '--cluster', name).map((request) => request.request_id);
    if (requests.length > 0) sky('api', 'cancel', ...requests, '--yes');
    sky('down', name, '--yes');
  },
};

try {
  roles[role]();
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
