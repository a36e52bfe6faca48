// Floating point and properties: twelve bodies that pull on each other.
class Body { constructor(x, y, z, mass) { this.x = x; this.y = y; this.z = z; this.vx = 0; this.vy = 0; this.vz = 0; this.mass = mass; } }
const bodies = Array.from({ length: 12 }, (_, i) => new Body(Math.cos(i) * i, Math.sin(i) * i, i / 7, 1 + (i % 3)));
for (let step = 0; step < 600; step++) {
  for (let i = 0; i < bodies.length; i++) {
    const a = bodies[i];
    for (let j = i + 1; j < bodies.length; j++) {
      const b = bodies[j];
      const dx = a.x - b.x, dy = a.y - b.y, dz = a.z - b.z;
      const squared = dx * dx + dy * dy + dz * dz + 0.01;
      const pull = 0.001 / (squared * Math.sqrt(squared));
      a.vx -= dx * b.mass * pull; a.vy -= dy * b.mass * pull; a.vz -= dz * b.mass * pull;
      b.vx += dx * a.mass * pull; b.vy += dy * a.mass * pull; b.vz += dz * a.mass * pull;
    }
  }
  for (const body of bodies) { body.x += body.vx * 0.01; body.y += body.vy * 0.01; body.z += body.vz * 0.01; }
}
return Math.round(bodies.reduce((sum, body) => sum + body.x, 0) * 1000);
