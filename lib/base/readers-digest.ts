/** A digest of Dragline's own code that reads pages. The build writes it, so no release can forget to change it. */
export const READERS_DIGEST: string = 'unbuilt';
