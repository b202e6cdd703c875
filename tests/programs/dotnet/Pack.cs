// Makes what `dotnet publish` would need the network for.
//   Pack bundle HOST FOLDER MAIN FILE...   a single-file program
//   Pack pdb DLL                           a PDB for it in which IL offset N is on line N + 1
using System;
using System.IO;
using System.Linq;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;
using System.Reflection.PortableExecutable;
using Microsoft.NET.HostModel.AppHost;
using Microsoft.NET.HostModel.Bundle;

if (args[0] == "bundle")
    Bundle(args[1], args[2], args[3..]);
else
    WritePdb(args[1]);

static void Bundle(string template, string folder, string[] files)
{
    var name = Path.GetFileNameWithoutExtension(files[0]);
    var host = Path.Combine(Directory.CreateDirectory(folder + ".host").FullName, name);
    HostWriter.CreateAppHost(template, host, Path.GetFileName(files[0]));
    var parts = files.Append(host).Select(file => new FileSpec(file, Path.GetFileName(file)));
    new Bundler(name, folder, targetFrameworkVersion: new Version(8, 0)).GenerateBundle([.. parts]);
}

static void WritePdb(string path)
{
    using var image = new PEReader(File.OpenRead(path));
    var assembly = image.GetMetadataReader();
    var entry = image.ReadDebugDirectory().First(entry => entry.IsPortableCodeView);
    var id = new BlobContentId(image.ReadCodeViewDebugDirectoryData(entry).Guid, entry.Stamp);

    // After no locals, each point has its step in IL, its size, and its step in line and column.
    var points = new BlobBuilder();
    points.WriteBytes(new byte[] { 0, 0, 0, 1, 1, 1 });
    for (int i = 0; i < 10_000; i++)
        points.WriteBytes(new byte[] { 1, 0, 1, 2, 0 });

    var tables = new MetadataBuilder();
    var file = tables.AddDocument(tables.GetOrAddDocumentName("/src/Library.il"), default, default, default);
    var blob = tables.GetOrAddBlob(points);
    foreach (var method in assembly.MethodDefinitions)
        tables.AddMethodDebugInformation(file, blob);

    var rows = Enumerable.Range(0, 64).Select(i => i < 45 ? assembly.GetTableRowCount((TableIndex)i) : 0);
    var pdb = new BlobBuilder();
    new PortablePdbBuilder(tables, [.. rows], default, _ => id).Serialize(pdb);
    File.WriteAllBytes(Path.ChangeExtension(path, "pdb"), pdb.ToArray());
}
